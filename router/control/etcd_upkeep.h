// Looks after the etcd that holds the map, once a second, on a thread of its own: it finds out whether etcd is over
// its quota, and compacts the history that the map's changes leave there. Every router does so, and none leads.
#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <thread>

#include "router/control/etcd_client.h"
#include "router/control/etcd_history.h"

namespace ringcache {

class EtcdUpkeep {
 public:
  // All of the cluster's keys start with `prefix` and a slash. `map_bytes` gives the size of the stored map.
  EtcdUpkeep(EtcdClient& client, std::string prefix, std::string map_key, std::function<size_t()> map_bytes);

  // Empty unless etcd is over its quota. From any thread.
  std::string fault() const;

 private:
  void Run(const std::stop_token& stop);
  void CheckQuota();
  void CompactIfDue();
  bool OthersHaveKeys();

  EtcdClient& client_;
  std::string prefix_;
  std::string map_key_;
  std::function<size_t()> map_bytes_;
  EtcdHistory history_;
  Instant shared_until_;  // etcd is taken to be shared until then, without asking again
  bool compaction_refused_ = false;
  std::atomic<bool> over_quota_ = false;
  std::jthread thread_;
};

}  // namespace ringcache
