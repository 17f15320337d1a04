// Calls to the nodes' gRPC agents. Any thread may make them. An answer counts only if it is from the very process
// that was asked for.
#pragma once

#include <functional>
#include <memory>

#include "common/base/clock.h"
#include "router/control/observations.h"

namespace ringcache {

class NodeAgents {
 public:
  NodeAgents();

  // Waits for the calls under way.
  ~NodeAgents();

  // Asks the map's nodes at once, each after it follows a map of `min_epoch`, and waits up to a second for them. It
  // does not wait for those that are known to be silent.
  ClusterStatus Poll(const ClusterMap& map, uint64_t min_epoch, const Observations& known);

  // Whether that process answers within a second, busy or not.
  bool IsAlive(const Member& node);

  // Calls `answered` on one of gRPC's threads, or not at all.
  void AskHowLongBusy(const Member& node, std::function<void(Millis)> answered);

 private:
  class Calls;
  std::unique_ptr<Calls> calls_;
};

}  // namespace ringcache
