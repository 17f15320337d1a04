// A whole simulated cluster: the map's store, the routers and the nodes. They start by themselves.
#pragma once

#include <fmt/core.h>

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "router/control/map_draft.h"
#include "tests/simulation/cluster/excused_losses.h"
#include "tests/simulation/cluster/node_server.h"
#include "tests/simulation/cluster/router_server.h"
#include "tests/simulation/cluster/store_server.h"
#include "tests/simulation/result.h"

namespace ringcache::simulation {

struct ClusterOptions {
  Shape shape;
  size_t nodes = 0;
  size_t routers = 0;
  size_t loops = 0;  // of each router
  Persistence persistence = Persistence::kOff;
  SettingTexts node_settings;
  SettingTexts router_settings;
};

class Cluster {
 public:
  Cluster(ClusterOptions options, Result& result);

  const ClusterOptions& options() const { return options_; }
  StoreServer& store() { return store_; }
  std::deque<RouterServer>& routers() { return routers_; }
  std::deque<NodeServer>& nodes() { return nodes_; }
  NodeServer& node(const std::string& id);
  ExcusedLosses& losses() { return losses_; }

  // The stored one.
  MapPointer map() const { return store_.map.latest(); }

  // Called whenever a new map is stored.
  std::function<void()> on_map_change = [] {};

  // Whether every process runs and follows the stored map, and the cluster has the shape that was asked for.
  bool Settled() const;

  // Fails the run if a node has keys of another shard, or if two in-sync copies differ. Returns false, having compared
  // nothing, unless each shard's copies are at the same position just now.
  bool CompareCopies();

  // The sum over all nodes, spares and replicas too. Nothing unless each can be asked just now.
  std::optional<Stats> SumOfStats() const;

  // Logs and counts the events of a stored decision.
  void RecordEvents(const std::vector<MapEvent>& events, uint64_t epoch);

  void Fail(const std::string& what);

 private:
  ClusterOptions options_;
  Result& result_;
  StoreServer store_;
  ExcusedLosses losses_{store_.map};
  std::deque<RouterServer> routers_;
  std::deque<NodeServer> nodes_;
};

}  // namespace ringcache::simulation
