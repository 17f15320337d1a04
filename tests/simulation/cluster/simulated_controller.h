// Runs the real Decide in a router. It stands in for the threads and the gRPC of Controller, NodeWatch and
// RouterRegistry: it watches the nodes, decides whenever there is news, stores the result, and sends heartbeats.
#pragma once

#include <string>

#include "router/control/decide.h"
#include "router/control/map_store.h"
#include "tests/simulation/cluster/node_server.h"

namespace ringcache::simulation {

// It lives as long as its process.
class SimulatedController {
 public:
  // Returns once the router is in the map.
  SimulatedController(Cluster& cluster, MapStore& store, Member self);

  // Stores an operator's request, or logs why it is refused.
  void Request(const std::function<void(MapDraft&)>& edit);

 private:
  void RenewPresence(bool starting);
  void DecideForever();
  void WatchNewNodes(const ClusterMap& map);
  void Watch(const Member& node);
  void ReadReports(const Member& node);

  // Null once the map has another process in that node's place.
  NodeObservation* ObservationOf(const Member& node);
  void Judge(const Member& node, Health health);
  void OnNews();

  Cluster& cluster_;
  MapStore& store_;
  Member self_;
  Observations observations_;
  WaitTimers timers_;
  bool news_ = false;
  Condition changed_;
  MapStore::Subscription subscription_;
};

}  // namespace ringcache::simulation
