#include "router/cli/inspection/copy_comparison.h"

#include <gtest/gtest.h>

#include <map>

#include "common/base/random.h"
#include "common/cluster/slot.h"

namespace ringcache {
namespace {

// A node's keys, which are numbers, as the comparison sees them.
struct ModelCopy {
  using Place = std::pair<uint32_t, uint64_t>;

  static Place PlaceOf(int key) { return {key % 3 * 8000, Random(key).Next() >> (64 - ScanCursor::kPositionBits)}; }

  void Set(int key, uint64_t value) { keys[PlaceOf(key)] = {key, value}; }
  void Remove(int key) { keys.erase(PlaceOf(key)); }

  v1::DigestReply Read(const v1::DigestRequest& request) const {
    v1::DigestReply reply;
    reply.set_first_sequence(sequence);
    reply.set_last_sequence(sequence);
    for (const v1::DigestRequest::Span& span : request.spans()) {
      v1::DigestReply::Digest& digest = *reply.add_digests();
      const auto first = keys.lower_bound({span.slot(), span.begin()});
      for (auto at = first; at != keys.end() && at->first < Place(span.slot(), span.end()); ++at) {
        digest.set_keys(digest.keys() + 1);
        digest.set_sum(digest.sum() + Random(Random(at->second.first).Next() + at->second.second).Next());
      }
      if (digest.keys() == 1) digest.mutable_only()->set_start(std::to_string(first->second.first));
    }
    return reply;
  }

  std::map<Place, std::pair<int, uint64_t>> keys;
  uint64_t sequence = 0;
};

class CopyComparisonTest : public testing::Test {
 protected:
  using Fault = CopyComparison::Fault;

  CopyComparisonTest() {
    for (int key = 0; key < 2000; ++key) primary.Set(key, 0);
    replica = primary;
  }

  // `between` runs before each reading of either copy.
  CopyComparison Compare(const std::function<void()>& between = [] {}) {
    const auto source = [&](const ModelCopy& copy) {
      return [&](const v1::DigestRequest& request) {
        between();
        return copy.Read(request);
      };
    };
    return CompareCopies(source(primary), source(replica), Millis(0));
  }

  static std::map<std::string, Fault> Faults(const CopyComparison& comparison) {
    std::map<std::string, Fault> faults;
    for (const auto& [key, fault] : comparison.differences) faults[key.start()] = fault;
    return faults;
  }

  ModelCopy primary;
  ModelCopy replica;
};

TEST_F(CopyComparisonTest, NamesExactlyTheKeysThatDifferAmidWrites) {
  replica.Remove(1500);
  replica.Set(1501, 7);
  replica.Set(5000, 0);
  Random random(1);
  const CopyComparison comparison = Compare([&] {
    replica.sequence = ++primary.sequence;
    for (ModelCopy* copy : {&primary, &replica}) copy->Set(1000, primary.sequence);
    for (int lock = 0; lock < 1000; ++lock) {
      const bool held = random.Below(2) == 0;
      for (ModelCopy* copy : {&primary, &replica}) {
        if (held) {
          copy->Set(lock, 1);
        } else {
          copy->Remove(lock);
        }
      }
    }
  });
  EXPECT_EQ(Faults(comparison), (std::map<std::string, Fault>{
                                    {"1500", Fault::kMissing}, {"1501", Fault::kUnequal}, {"5000", Fault::kExtra}}));
  EXPECT_GE(comparison.restless_keys, 1U);
}

TEST_F(CopyComparisonTest, AReplicaThatIsBehindDoesNotDiffer) {
  primary.Set(1, 1);
  primary.sequence = 1;
  const CopyComparison stalled = Compare();
  EXPECT_TRUE(stalled.differences.empty() && stalled.replica_lagged);

  int readings = 0;
  const CopyComparison slow = Compare([&] {
    if (++readings == 100) replica = primary;
  });
  EXPECT_TRUE(slow.differences.empty() && !slow.replica_lagged);
  EXPECT_EQ(slow.keys, 2000U);
}

TEST_F(CopyComparisonTest, StopsEarlyIfEverythingDiffers) {
  replica = {};
  EXPECT_EQ(Compare().differences.size(), CopyComparison::kMostDifferences);
}

}  // namespace
}  // namespace ringcache
