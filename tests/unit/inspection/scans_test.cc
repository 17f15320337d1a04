#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <set>

#include "node/engine/dispatch/engine.h"
#include "node/engine/inspection/digest_scan.h"
#include "node/engine/inspection/memory_scan.h"
#include "tests/unit/support/command_test.h"

namespace ringcache {
namespace {

class ScanTest : public CommandTest {
 protected:
  static constexpr SlotId kSlot = PinnedSlot(0);

  void Must(const std::vector<std::string>& lines) {
    for (const std::string& line : lines) ASSERT_NE(Run(line).front(), '-') << line;
  }

  // `pattern` with each number below `count`, in an order that depends on `seed` unless that is 0.
  void MustEach(const std::string& pattern, int count, unsigned seed = 0) {
    std::vector<std::string> lines;
    lines.reserve(count);
    for (int i = 0; i < count; ++i) lines.push_back(fmt::format(fmt::runtime(pattern), i));
    if (seed != 0) std::ranges::shuffle(lines, std::mt19937(seed));
    Must(lines);
  }

  template <class Poll>
  size_t Finish(Poll& scan) {
    size_t steps = 0;
    while (scan.Step()) ++steps;
    return steps;
  }

  uint64_t Digest() {
    DigestScan scan(engine().keyspace(), {{kSlot}});
    Finish(scan);
    return scan.digests().front().sum;
  }

  // Each command must lead to a digest that has not been seen.
  void ExpectEachToShow(const std::vector<std::string>& changes) {
    std::set<uint64_t> seen = {Digest()};
    for (const std::string& change : changes) {
      Must({change});
      EXPECT_TRUE(seen.insert(Digest()).second) << change;
    }
  }

  MemoryScan Measure(size_t largest, size_t depth) {
    MemoryScan scan(engine().keyspace(), engine().memory(), {SlotSet().set(), largest, depth, ":"});
    Finish(scan);
    return scan;
  }
};

TEST_F(ScanTest, DigestIgnoresOrderOfArrivalAndForm) {
  const std::pair<std::string, std::string> types[] = {
      {"HSET k f{0} v{0}", "HDEL k f{}"}, {"SADD k m{}", "SREM k m{}"}, {"ZADD k {0} m{0}", "ZREM k m{}"}};
  for (const auto& [add, remove] : types) {
    MustEach(add, 20, 1);
    const uint64_t packed = Digest();
    MustEach(add, 700, 2);
    const uint64_t big = Digest();
    for (int i = 20; i < 700; ++i) Must({fmt::format(fmt::runtime(remove), i)});
    EXPECT_EQ(Digest(), packed) << add;
    Must({"DEL k"});
    MustEach(add, 700, 3);
    EXPECT_EQ(Digest(), big) << add;
    Must({"DEL k"});
  }
  MustEach("RPUSH k {}", 700);
  const uint64_t pushed_right = Digest();
  Must({"DEL k"});
  for (int i = 699; i >= 0; --i) Must({fmt::format("LPUSH k {}", i)});
  EXPECT_EQ(Digest(), pushed_right);
}

TEST_F(ScanTest, DigestIgnoresUsageAndWhenAConsumerWasSeen) {
  Must({"SET a 1", "XADD s 1 f v", "XGROUP CREATE s g 0", "XREADGROUP GROUP g c STREAMS s >"});
  const uint64_t before = Digest();
  Pass(Millis(5000));
  Must({"GET a", "XREADGROUP GROUP g c STREAMS s >"});
  EXPECT_EQ(Digest(), before);
}

TEST_F(ScanTest, DigestShowsEveryChange) {
  ExpectEachToShow({"SET a 1", "SET a 2", "PEXPIRE a 9000", "PEXPIRE a 9001", "RENAME a b", "SET c 1 PX 5000",
                    "RENAME c d", "SET c 1 PX 5000 NX", "DEL d", "SADD e x", "ZADD z 1 x", "ZADD z 2 x", "HSET h f v",
                    "HSET h f w"});
}

TEST_F(ScanTest, DigestShowsChangesAnywhereInLargeValues) {
  MustEach("RPUSH l {}", 700);
  MustEach("HSET h f{} v", 700);
  MustEach("XADD s 1-* f v", 700);
  ExpectEachToShow({"LSET l 0 x", "LSET l 256 x", "LSET l 699 x", "LMOVE l l LEFT RIGHT", "HSET h f699 w",
                    "SETRANGE t 3000000 x", "SETRANGE t 65536 y", "SETRANGE t 2999999 y", "XDEL s 1-256",
                    "XDEL s 1-699", "XSETID s 5", "XGROUP CREATE s g 0", "XGROUP CREATE s h 0", "XGROUP SETID s h 1-5",
                    "XREADGROUP GROUP g c STREAMS s >", "XACK s g 1-600", "XGROUP CREATECONSUMER s g d",
                    "XCLAIM s g d 0 1-300 JUSTID", "XCLAIM s g d 0 1-300 RETRYCOUNT 9"});
  MustEach("XGROUP CREATECONSUMER s h c{}", 600);
  ExpectEachToShow({"XGROUP DELCONSUMER s h c99", "XGROUP DELCONSUMER s h c0"});
}

TEST_F(ScanTest, AHugeItemIsDigestedInManyStepsAndToItsEnd) {
  std::string item(8 << 20, 'x');
  RunWords({"RPUSH", "l", "first", item, "last"});
  DigestScan scan(engine().keyspace(), {{kSlot}});
  EXPECT_GE(Finish(scan), 32U);
  item.back() = 'y';
  RunWords({"LSET", "l", "1", item});
  EXPECT_NE(Digest(), scan.digests().front().sum);
  ExpectEachToShow({"LSET l 2 other"});
}

TEST_F(ScanTest, SpansAddUpToTheirSlot) {
  MustEach("SET key{0} {0}", 3000);
  std::vector<KeySpan> spans(100);
  for (uint64_t i = 0; i < 100; ++i) spans[i] = {kSlot, KeySpan::kEnd * i / 100, KeySpan::kEnd * (i + 1) / 100};
  DigestScan scan(engine().keyspace(), spans);
  Finish(scan);
  SpanDigest all;
  for (const SpanDigest& part : scan.digests()) all = {all.keys + part.keys, all.sum + part.sum};
  EXPECT_EQ(all.keys, 3000U);
  EXPECT_EQ(all.sum, Digest());
}

TEST_F(ScanTest, ADigestEndsWhateverBecomesOfItsKey) {
  const std::string fills[] = {"RPUSH k {}", "HSET k {} v", "ZADD k 1 {}", "XADD k 1-1{} f v", "APPEND k {:0600}"};
  for (const std::string& first : fills) {
    for (const std::string& second : fills) {
      const auto fill = [&](const std::string& pattern, int count) {
        Must({"DEL k"});
        for (int i = 0; i < count; ++i) Run(fmt::format(fmt::runtime(pattern), 1000 + i));
      };
      fill(first, 600);
      DigestScan scan(engine().keyspace(), {{kSlot}});
      ASSERT_TRUE(scan.Step() && scan.Step());
      fill(second, 3);
      EXPECT_LT(Finish(scan), 20U) << first << second;
    }
  }
}

TEST_F(ScanTest, MemoryIsCountedByPrefixAndByWhatMayBeEvicted) {
  MustEach("SET cache:page:{} value EX 100", 300);
  MustEach("SET lock:{} value EX 100 NX", 20);
  Must({"SETRANGE plain 50000 x", "SELECT 2", "SET cache:other value EX 100"});
  const MemoryScan scan = Measure(2, 2);
  const auto& prefixes = scan.by_prefix();
  ASSERT_EQ(prefixes.size(), 4U);
  EXPECT_EQ(prefixes.at({0, "cache:page:"}).keys, 300U);
  EXPECT_EQ(prefixes.at({0, "cache:page:"}).unevictable_bytes, 0U);
  for (const MemoryScan::Prefix& kept : {MemoryScan::Prefix{0, "lock:"}, {0, ""}, {2, "cache:"}})
    EXPECT_EQ(prefixes.at(kept).unevictable_bytes, prefixes.at(kept).bytes) << kept.second;
  const MemoryUse& slot = scan.by_slot()[kSlot];
  EXPECT_EQ(std::tuple(slot.keys, slot.lasting_keys, slot.lasting_bytes),
            std::tuple(321, 1, prefixes.at({0, ""}).bytes));
  EXPECT_EQ(std::ranges::max(scan.largest(), {}, &MemoryScan::LargeKey::bytes).name.start, "plain");

  Must({"CONFIG SET maxmemory-policy allkeys-lru"});
  EXPECT_EQ(Measure(0, 0).by_slot()[kSlot].unevictable_bytes, 0U);
}

TEST_F(ScanTest, LargePrefixesOutlastAnyNumberOfSmallOnes) {
  MustEach("SET {}:x 1", 6000);
  MustEach("SET many:{} 1", 500);
  const MemoryScan scan = Measure(0, 1);
  EXPECT_LE(scan.by_prefix().size(), 2048U);
  EXPECT_EQ(scan.by_prefix().at({0, "many:"}).keys, 500U);
}

TEST_F(ScanTest, KeysThatStayAreCountedOnceWhileTheTableGrows) {
  MustEach("SET old:{} 1", 2000);
  MemoryScan scan(engine().keyspace(), engine().memory(), {SlotSet().set(), 0, 1, ":"});
  for (int step = 0; scan.Step(); ++step) MustEach(fmt::format("SET new:{}:{{}} 1", step), 60);
  EXPECT_EQ(scan.by_prefix().at({0, "old:"}).keys, 2000U);
}

TEST_F(ScanTest, LightTrafficIsCountedExactlyAndThenForgotten) {
  const uint64_t before = engine().activity().commands();
  MustEach("GET hot", 30);
  Must({"SET hot 1", "MGET hot cold"});
  EXPECT_EQ(engine().activity().commands() - before, 32U);
  const HotKeys hottest = engine().activity().Hottest(1);
  ASSERT_EQ(hottest.keys.size(), 1U);
  const HotKeys::Key& key = hottest.keys.front();
  EXPECT_EQ(std::tuple(key.name.start, key.uses, key.writes, hottest.all_uses), std::tuple("hot", 32, 1, 33));
  Pass(Millis(21'000));
  Settle();
  EXPECT_TRUE(engine().activity().Hottest(1).keys.empty());
}

TEST_F(ScanTest, AHotKeyStandsOutOfHeavyTrafficWhateverItsRhythm) {
  std::string requests;
  for (int i = 0; i < 48'000; ++i) requests += i % 8 == 3 ? "GET hot\r\n" : fmt::format("GET cold{}\r\n", i);
  Send(requests);
  const HotKeys hottest = engine().activity().Hottest(1);
  EXPECT_EQ(hottest.keys.at(0).name.start, "hot");
  EXPECT_NEAR(static_cast<double>(hottest.keys.at(0).uses) / hottest.all_uses, 0.125, 0.06);
}

TEST_F(ScanTest, LightTrafficAfterABurstAndAPauseIsCountedExactly) {
  std::string burst;
  for (int i = 0; i < 20'000; ++i) burst += "GET burst\r\n";
  Send(burst);
  Pass(Millis(25'000));
  Settle();
  for (int i = 0; i < 600; ++i) {
    if (i % 100 == 0) Pass(Millis(1000));
    Run(fmt::format("GET key{}", i % 200));
  }
  const HotKeys hottest = engine().activity().Hottest(1);
  EXPECT_EQ(std::pair(hottest.keys.at(0).uses, hottest.all_uses), std::pair(3UL, 600UL));
}

TEST_F(ScanTest, ATimeFallsInTheBucketThatNamesIt) {
  for (uint64_t ticks = 0; ticks < uint64_t{1} << 50; ticks += 1 + ticks / 7) {
    Activity activity(engine().keyspace());
    activity.CountTime(ticks, 1);
    const size_t bucket = std::ranges::find(activity.times(), 1U) - activity.times().begin();
    ASSERT_TRUE(Activity::TicksOf(bucket) <= ticks && ticks < Activity::TicksOf(bucket + 1)) << ticks;
  }
}

}  // namespace
}  // namespace ringcache
