// What the map takes up in etcd, and when its history is compacted.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <chrono>
#include <random>
#include <stdexcept>
#include <string>

#include "common/rpc/map_text.h"
#include "router/control/etcd_history.h"
#include "router/control/etcd_value.h"
#include "router/control/map_changes.h"

namespace ringcache {
namespace {

// With names as long as those of the Helm chart in a cloud.
ClusterMap FullCluster(uint32_t shards, uint32_t replicas) {
  std::mt19937_64 dice(shards);
  ClusterMap map = NewCluster({shards, replicas}, "cluster", dice());
  for (Shard& shard : map.shards) {
    shard.term = dice() % 100'000;
    for (uint32_t copy = 0; copy <= replicas; ++copy) {
      const std::string pod = fmt::format("production-ringcache-node-{}", map.nodes.size());
      const std::string host = pod + ".production-ringcache-node.caching.svc";
      const Member& node = map.nodes.emplace_back(Member{
          fmt::format("{}-{:08x}", pod, dice() >> 32),
          dice(),
          {host, 7000},
          {host, 7001},
          fmt::format("eu-central-1{}", dice() % 3),
          1,
          {{"maxmemory", "8gb"}, {"http-port", "9121"}},
          fmt::format("ip-10-{}-{}-{}.eu-central-1.compute.internal", dice() % 256, dice() % 256, dice() % 256)});
      (copy == 0 ? shard.primary : shard.replicas.emplace_back()) = node.id;
      shard.in_sync.push_back({node.id, node.incarnation});
    }
  }
  return map;
}

TEST(EtcdValue, TheLargestClusterFitsWithRoomToSpare) {
  const ClusterMap map = FullCluster(kMaxShards, kMaxReplicas);
  const std::string value = ToEtcdValue(map);
  EXPECT_LT(value.size(), kMaxEtcdValueBytes / 2);
  EXPECT_TRUE(FromEtcdValue(value) == map);
}

// etcd keeps 6,000 writes in memory with the chart's flags, and Go's heap is a quarter larger than what it holds.
TEST(EtcdValue, AThousandNodesFitTheMemoryOfTheChartsEtcd) {
  EXPECT_LT(ToEtcdValue(FullCluster(500, 1)).size() * 6000 * 5 / 4, size_t{800} << 20);
}

TEST(EtcdValue, AFullClusterTakesNoMoreNodesOrSettingsButStillFailsOver) {
  constexpr size_t kFull = kMaxEtcdValueBytes;
  const ClusterMap map = FullCluster(2, 1);
  const ClusterMap joined = WithNode(map, {.id = "new"});
  EXPECT_NO_THROW(RefuseIfFull(map, kFull - 100, joined, kFull));
  EXPECT_THROW(RefuseIfFull(map, kFull, joined, kFull + 100), std::runtime_error);

  ClusterMap next = map;
  next.shards[0].term += 1000;
  EXPECT_NO_THROW(RefuseIfFull(map, kFull, next, kFull + 100));
  next.settings["timeout"] = "1";
  EXPECT_THROW(RefuseIfFull(map, kFull, next, kFull + 100), std::runtime_error);
  EXPECT_NO_THROW(RefuseIfFull(next, kFull + 200, map, kFull + 100));
}

TEST(EtcdValue, ALargeMapThatWasStoredUncompressedOpens) {
  const ClusterMap map = FullCluster(100, 1);
  EXPECT_TRUE(FromEtcdValue(MapToBytes(map)) == map);
}

TEST(EtcdValue, ADamagedValueIsRefused) {
  const std::string value = ToEtcdValue(FullCluster(30, 1));
  for (size_t at = 16; at < value.size(); at += 97) {
    std::string changed = value;
    changed[at] = static_cast<char>(~changed[at]);
    EXPECT_THROW(FromEtcdValue(changed), std::runtime_error) << at;
    EXPECT_THROW(FromEtcdValue(value.substr(0, at)), std::runtime_error) << at;
  }
}

TEST(EtcdHistory, OthersKeepFiveMinutesUnlessTheMapsWouldFillEtcd) {
  using std::chrono::minutes;
  const Instant start;
  EtcdHistory history;
  history.Observe(start, 10, 10, 1000);
  EXPECT_EQ(history.Target(start + minutes(60), false), std::nullopt);

  history.Observe(start + minutes(1), 400, 400, 1000);
  history.Observe(start + minutes(4), 410, 410, 1000);
  EXPECT_EQ(history.Target(start + minutes(4), false), 410);
  EXPECT_EQ(history.Target(start + minutes(4), true), std::nullopt);
  EXPECT_EQ(history.Target(start + minutes(7), true), 400);
  history.OnCompacted(400);
  EXPECT_EQ(history.Target(start + minutes(60), true), std::nullopt);

  history.Observe(start + minutes(8), 1000, 1000, 500'000);
  EXPECT_EQ(history.Target(start + minutes(8), true), 1000);
}

}  // namespace
}  // namespace ringcache
