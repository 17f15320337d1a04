#include "router/control/feature_levels.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <stdexcept>

#include "common/rpc/conversions.h"
#include "common/rpc/map_text.h"
#include "common/rpc/transport.h"
#include "proto/control.grpc.pb.h"
#include "router/cli/admin_client.h"
#include "router/control/map_changes.h"

namespace ringcache {
namespace {

ClusterMap MapAtLevel(FeatureLevel level) {
  ClusterMap map = NewCluster({1, 0}, "cluster", 1);
  map.epoch = 1;
  map.feature_level = level;
  map.routers = {{.id = "first", .address = {"127.0.0.1", 1}, .admin_address = {"127.0.0.1", 2}}};
  map.routers[0].feature_level = level;
  return map;
}

// A store that other routers share, as etcd is.
class SharedMapStore final : public MapStore {
 public:
  explicit SharedMapStore(const ClusterMap& map) { Announce(std::make_shared<const ClusterMap>(map)); }

  MapPointer Load() override { return Latest(); }
  bool CompareAndSwap(const MapPointer& next) override {
    Announce(next);
    return true;
  }
  std::set<std::string> Heartbeat(const std::string& router_id) override {
    present.insert(router_id);
    return present;
  }

  std::set<std::string> present;
};

TEST(FeatureLevels, AnOldMapIsUpgradedOnlyOnceItsRoutersHaveStopped) {
  const ClusterMap old = MapAtLevel(kBeforeFeatureLevels);
  SharedMapStore store(old);
  NodeAgents agents;
  store.present = {"first"};
  EXPECT_THAT([&] { UpgradeOldMap(store, agents, "second"); },
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("router first at 127.0.0.1:1 still runs")));
  EXPECT_EQ(*store.Latest(), old);
  store.present.clear();
  UpgradeOldMap(store, agents, "second");
  EXPECT_EQ(store.Latest()->feature_level, kFirstFeatureLevel);
}

TEST(FeatureLevels, AMapAboveTheRoutersOwnLevelIsNeverStored) {
  EXPECT_THROW(MapToText(MapAtLevel(kHighestFeatureLevel + 1)), std::runtime_error);
  EXPECT_THROW(MapToBytes(MapAtLevel(kHighestFeatureLevel + 1)), std::runtime_error);
}

class OldRouter final : public v1::Admin::Service {
  grpc::Status GetStatus(grpc::ServerContext* /*context*/, const v1::StatusRequest* /*request*/,
                         v1::ClusterStatus* reply) override {
    *reply->mutable_map() = ToProto(MapAtLevel(kBeforeFeatureLevels));
    reply->mutable_map()->set_format(1);
    return grpc::Status::OK;
  }
};

TEST(FeatureLevels, TheCommandLineRefusesAnOldRouter) {
  OldRouter router;
  const RpcServer server({"127.0.0.1", 0}, {&router});
  AdminClient client({{"127.0.0.1", server.port()}});
  EXPECT_THAT([&] { client.Status(); },
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("from before feature levels")));
}

}  // namespace
}  // namespace ringcache
