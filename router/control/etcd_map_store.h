// The map in etcd, for any number of routers: PREFIX/map holds it, and each live router keeps the key
// PREFIX/routers/ID under an etcd lease.
//
// Once it has seen a map, it refuses an earlier one or another cluster's, as a restored backup would be, and then
// behaves as if etcd could not be reached.
#pragma once

#include <mutex>
#include <thread>

#include "router/control/etcd_client.h"
#include "router/control/etcd_upkeep.h"
#include "router/control/map_store.h"

namespace ringcache {

class EtcdMapStore final : public MapStore {
 public:
  explicit EtcdMapStore(const EtcdOptions& options);

  MapPointer Load() override;
  bool CompareAndSwap(const MapPointer& next) override;
  std::set<std::string> Heartbeat(const std::string& router_id) override;
  std::string fault() const override;

 private:
  struct Version {
    MapPointer map;
    int64_t revision = 0;
    size_t bytes = 0;  // as stored
  };

  void Follow(const std::stop_token& stop);
  int64_t Refresh();
  Version Check(const EtcdEntry& entry, const Version& earlier) const;
  Version known() const;
  void Adopt(const Version& version);
  void SetFault(const std::string& fault);

  EtcdClient client_;
  std::string map_key_;
  std::string routers_key_;
  int64_t etcd_lease_ = 0;
  mutable std::mutex state_mutex_;
  Version known_;
  std::string fault_;
  EtcdUpkeep upkeep_;
  std::jthread thread_;
};

}  // namespace ringcache
