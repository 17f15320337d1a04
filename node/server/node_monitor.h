// What a node tells over HTTP: whether it is ready, and its metrics. It also has the node's faults logged.
//
// A fault never makes a node unready: a rollout, which may be the cure, would then wait for ever.
#pragma once

#include <mutex>
#include <string>

#include "common/cluster/cluster_status.h"
#include "common/monitor/monitor.h"
#include "node/server/engine_runner.h"
#include "node/server/fault_watch.h"

namespace ringcache {

inline constexpr const char* kLoadingJournal = "loading its journal";

// Nothing if it is ready: in sync, or a spare while no shard lacks a copy. So a rollout that waits for readiness never
// takes a shard's last copy.
std::string WhyNodeIsNotReady(const ClusterMap& map, std::string_view node_id);

class NodeMonitor final : private Monitor::Subject {
 public:
  // Once the journal is loaded. Only a standalone node has `clients`, and it is ready from now on.
  NodeMonitor(Monitor& monitor, EngineRunner& runner, FrontEndGroup* clients);
  ~NodeMonitor() override { monitor_.Stop(); }

  // A joined node calls this on the engine's thread, whenever it publishes its state. The map may be null.
  void Review(const MapPointer& map, const Member& self, const NodeState& state, bool stopping, bool hears_routers);

 private:
  struct Place {
    Metrics::Labels labels;
    bool hears_routers = false;
  };

  void Refresh(std::function<void()> then) override { stats_.Refresh(std::move(then)); }
  void Expose(Metrics& metrics) const override;

  Monitor& monitor_;
  EventLoop& engine_loop_;
  bool standalone_;
  Reading<Stats> stats_;
  mutable std::mutex mutex_;
  Place place_;
  FaultWatch faults_;
  Timer fault_timer_;  // only a standalone node needs it
};

}  // namespace ringcache
