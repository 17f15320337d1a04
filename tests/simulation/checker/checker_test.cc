// Each history here has one fault, or none, so that a checker which misses a kind of fault fails a test.
#include "tests/simulation/checker/checker.h"

#include <gmock/gmock.h>

#include "tests/simulation/checker/test_histories.h"

namespace ringcache::simulation {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Step Append(std::string value, uint64_t length) { return {Step::Kind::kAppend, "k", std::move(value), length}; }
Step Read(std::string value) { return {Step::Kind::kReadLast, "k", std::move(value)}; }
Step Pop(std::string value) { return {Step::Kind::kPop, "k", std::move(value)}; }

auto InList(const History& history, const std::vector<std::string>& list) {
  return Kinds(CheckAppends(history, {{"k", list}}));
}
auto InQueue(const History& history, const std::vector<std::string>& list) {
  return Kinds(CheckQueues(history, {{"k", list}}));
}

TEST(CheckerTest, AcceptsAnyOrderOfConcurrentOperationsAndEitherFateOfAnUnknownOne) {
  const History history = {At(0, {Append("a", 2)}), At(0, {Append("b", 1)}), At(0, {Read("")}),
                           At(1, {Append("c", 0)}, Outcome::kUnknown), At(2, {Read("a")})};
  EXPECT_THAT(InList(history, {"b", "a"}), IsEmpty());
  EXPECT_THAT(InList(history, {"b", "a", "c"}), IsEmpty());
}

TEST(CheckerTest, FindsWrongContents) {
  EXPECT_THAT(InList({At(0, {Append("a", 1)})}, {}), ElementsAre(kLost));
  EXPECT_THAT(InList({At(0, {Append("a", 1)})}, {"a", "a"}), ElementsAre(kDuplicated));
  EXPECT_THAT(InList({At(0, {Append("a", 0)}, Outcome::kRefused)}, {"a"}), ElementsAre(kPhantom));
  EXPECT_THAT(InList({At(0, {Append("a", 2)})}, {"a"}), ElementsAre(kMisreported));
  EXPECT_THAT(InList({At(0, {Append("a", 0)}, Outcome::kUnknown), At(1, {Read("a")})}, {}), ElementsAre(kDirty));
  EXPECT_THAT(InList({At(0, {Append("a", 0), Append("b", 0)}, Outcome::kUnknown)}, {"a"}), ElementsAre(kTorn));
}

TEST(CheckerTest, FindsWrongOrders) {
  EXPECT_THAT(InList({At(0, {Append("a", 2)}), At(1, {Append("b", 1)})}, {"b", "a"}), ElementsAre(kReordered));
  EXPECT_THAT(InList({At(0, {Append("a", 1)}), At(1, {Read("")})}, {"a"}), ElementsAre(kStale));
  History pipeline = {At(0, {Append("a", 2)}), At(0, {Append("b", 1)})};
  pipeline[1].attempt.connection = pipeline[0].attempt.connection;
  EXPECT_THAT(InList(pipeline, {"b", "a"}), ElementsAre(kReordered));
}

TEST(CheckerTest, AnItemMayVanishOnlyIntoAPopWithAnUnknownOutcome) {
  const Operation push = At(0, {Append("a", 1)});
  EXPECT_THAT(InQueue({push, At(1, {Pop("a")})}, {}), IsEmpty());
  EXPECT_THAT(InQueue({push, At(1, {Pop("")}, Outcome::kUnknown)}, {}), IsEmpty());
  EXPECT_THAT(InQueue({push, At(1, {Pop("")}), At(2, {Pop("")}, Outcome::kRefused)}, {}), ElementsAre(kLost));
  EXPECT_THAT(InQueue({push, At(1, {Pop("a")})}, {"a"}), ElementsAre(kDuplicated));
  EXPECT_THAT(InQueue({At(1, {Pop("a")})}, {}), ElementsAre(kPhantom));
}

TEST(CheckerTest, APopMayFindNothingOnlyIfTheQueueMayHaveBeenEmpty) {
  const Operation push = At(0, {Append("a", 1)});
  EXPECT_THAT(Kinds(CheckEmptyPops({push, At(0, {Pop("")})}, {{"k", {"a"}}})), IsEmpty());
  EXPECT_THAT(Kinds(CheckEmptyPops({push, At(1, {Pop("")}), At(1, {Pop("a")})}, {{"k", {}}})), IsEmpty());
  EXPECT_THAT(Kinds(CheckEmptyPops({push, At(1, {Pop("")})}, {{"k", {"a"}}})), ElementsAre(kStale));
  EXPECT_THAT(Kinds(CheckEmptyPops({push, At(1, {Pop("")}), At(2, {Pop("a")})}, {{"k", {}}})), ElementsAre(kStale));
}

TEST(CheckerTest, FindsTwoHoldersOfALock) {
  const std::vector<Attempt> grants = {At(0, {}).attempt, At(1, {}).attempt};
  EXPECT_THAT(Kinds(CheckLock(grants, std::chrono::seconds(3))), IsEmpty());
  EXPECT_THAT(Kinds(CheckLock(grants, std::chrono::seconds(4))), ElementsAre(kEarly));
}

}  // namespace
}  // namespace ringcache::simulation
