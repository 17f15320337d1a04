// In each history with a cycle, every list is linearizable by itself. Only the graph can find the fault.
#include "tests/simulation/checker/serializability.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>

#include "common/base/random.h"
#include "tests/simulation/checker/test_histories.h"

namespace ringcache::simulation {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Step AppendTo(std::string key, std::string value, uint64_t length) {
  return {Step::Kind::kAppend, std::move(key), std::move(value), length};
}
Step ReadOf(std::string key, std::string value) { return {Step::Kind::kReadLast, std::move(key), std::move(value)}; }

auto Faults(const History& history, const std::vector<std::string>& x, const std::vector<std::string>& y) {
  return Kinds(CheckStrictSerializability(history, {{"x", x}, {"y", y}}));
}

TEST(SerializabilityTest, FindsWritesInOppositeOrders) {
  const Operation first = At(0, {AppendTo("x", "a", 1), AppendTo("y", "b", 2)});
  EXPECT_THAT(Faults({first, At(0, {AppendTo("x", "c", 2), AppendTo("y", "d", 1)})}, {"a", "c"}, {"d", "b"}),
              ElementsAre(kCycle));
}

TEST(SerializabilityTest, FindsAReadOfHalfATransaction) {
  const Operation write = At(0, {AppendTo("x", "a", 1), AppendTo("y", "b", 1)});
  EXPECT_THAT(Faults({write, At(0, {ReadOf("x", "a"), ReadOf("y", "b")})}, {"a"}, {"b"}), IsEmpty());
  EXPECT_THAT(Faults({write, At(0, {ReadOf("x", ""), ReadOf("y", "")})}, {"a"}, {"b"}), IsEmpty());
  const auto found =
      CheckStrictSerializability({write, At(0, {ReadOf("x", "a"), ReadOf("y", "")})}, {{"x", {"a"}}, {"y", {"b"}}});
  ASSERT_THAT(Kinds(found), ElementsAre(kCycle));
  EXPECT_THAT(found.front().detail, AllOf(HasSubstr("was read by [read of 'a'"), HasSubstr("did not see the first")));
}

TEST(SerializabilityTest, FindsWriteSkew) {
  const History history = {At(0, {ReadOf("x", ""), AppendTo("y", "b", 1)}),
                           At(0, {ReadOf("y", ""), AppendTo("x", "a", 1)})};
  EXPECT_THAT(Faults(history, {"a"}, {"b"}), ElementsAre(kCycle));
}

TEST(SerializabilityTest, FindsAWriteInTheMiddleOfATransaction) {
  const History history = {At(0, {AppendTo("x", "a", 1), AppendTo("x", "c", 3)}), At(0, {AppendTo("x", "b", 2)})};
  EXPECT_THAT(Faults(history, {"a", "b", "c"}, {}), ElementsAre(kCycle));
}

TEST(SerializabilityTest, FindsAnOrderThatOnlyRealTimeForbids) {
  Operation long_read = At(0, {ReadOf("x", ""), ReadOf("y", "b")});
  long_read.attempt.ended = std::chrono::hours(1);
  const Operation first = At(0, {AppendTo("x", "a", 1)});
  EXPECT_THAT(Faults({long_read, first, At(0, {AppendTo("y", "b", 1)})}, {"a"}, {"b"}), IsEmpty());
  EXPECT_THAT(Faults({long_read, first, At(1, {}), At(2, {AppendTo("y", "b", 1)})}, {"a"}, {"b"}), ElementsAre(kCycle));
}

TEST(SerializabilityTest, AnUnknownTransactionIsWholeOrAbsentAndMayComeLate) {
  const Operation unknown = At(0, {ReadOf("x", ""), AppendTo("x", "a", 0), AppendTo("y", "b", 0)}, Outcome::kUnknown);
  EXPECT_THAT(Faults({unknown}, {}, {}), IsEmpty());
  EXPECT_THAT(Faults({unknown, At(1, {AppendTo("x", "c", 1)})}, {"c", "a"}, {"b"}), IsEmpty());
  EXPECT_THAT(Faults({unknown}, {"a"}, {}), ElementsAre(kTorn));
  EXPECT_THAT(Faults({unknown, At(1, {ReadOf("x", "a")}), At(2, {ReadOf("y", "")})}, {"a"}, {"b"}),
              ElementsAre(kCycle));
}

TEST(SerializabilityTest, ARefusedTransactionIsAbsent) {
  const Operation refused = At(0, {AppendTo("x", "a", 0), AppendTo("y", "b", 0)}, Outcome::kRefused);
  EXPECT_THAT(Faults({refused}, {}, {}), IsEmpty());
  EXPECT_THAT(Faults({refused}, {"a"}, {"b"}), ElementsAre(kPhantom, kPhantom));
}

TEST(SerializabilityTest, AcceptsTransactionsThatRanOneAtATime) {
  for (uint64_t seed = 1; seed <= 50; ++seed) {
    Random random(seed);
    Lists lists;
    History history;
    for (int time = 0; time < 100; ++time) {
      Operation operation = At(time, {}, random.Below(10) == 0 ? Outcome::kUnknown : Outcome::kDone);
      operation.attempt.began -= std::chrono::seconds(random.Below(10));
      operation.attempt.ended += std::chrono::seconds(random.Below(10));
      for (uint64_t step = 0, steps = 1 + random.Below(4); step < steps; ++step) {
        const std::string key = std::to_string(random.Below(3));
        std::vector<std::string>& list = lists[key];
        if (random.Below(2) == 0) {
          operation.steps.push_back(ReadOf(key, list.empty() ? "" : list.back()));
        } else {
          list.push_back(std::to_string(list.size()));
          operation.steps.push_back(AppendTo(key, list.back(), list.size()));
        }
      }
      history.insert(history.begin() + random.Below(history.size() + 1), std::move(operation));
    }
    EXPECT_THAT(Kinds(CheckStrictSerializability(history, lists)), IsEmpty()) << "seed " << seed;
  }
}

}  // namespace
}  // namespace ringcache::simulation
