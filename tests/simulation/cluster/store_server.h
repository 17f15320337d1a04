// What stands in for etcd: one map in memory, changed by compare-and-swap, on a machine of its own.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "router/control/map_store.h"
#include "tests/simulation/cluster/map_feed.h"
#include "tests/simulation/world/endpoint.h"

namespace ringcache::simulation {

struct StoreServer {
  Machine& machine = Process::Start(AddMachine("store")).machine();
  MapFeed map;
  std::map<std::string, Duration> routers_heard;  // when each last sent a heartbeat
  int refusals = 0;                               // faults under way that make it refuse writes, as a full quota does
  std::function<void()> on_change;
};

// A router's connection to it. It is made on one of the router's threads, and lives as long as the process.
class StoreClient final : public MapStore {
 public:
  explicit StoreClient(StoreServer& server);

  MapPointer Load() override;
  bool CompareAndSwap(const MapPointer& next) override;
  std::set<std::string> Heartbeat(const std::string& router_id) override;

 private:
  // Throws if there is no answer.
  template <class Answer>
  Answer Request(const std::function<Answer()>& answer);

  StoreServer& server_;
};

// Returns false, and logs why, if `use` throws: the store has failed, or a request was refused.
bool TryStore(const std::function<void()>& use);

}  // namespace ringcache::simulation
