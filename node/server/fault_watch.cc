#include "node/server/fault_watch.h"

#include <utility>

#include "common/base/wakeup.h"
#include "common/cluster/node_faults.h"

namespace ringcache {

FaultWatch::FaultWatch(const EngineRunner& runner)
    : runner_(runner), thread_([this](const std::stop_token& stop) { Watch(stop); }) {}

void FaultWatch::Update(const NodeState& state) {
  const std::lock_guard lock(mutex_);
  state_ = state;
}

NodeState FaultWatch::Current() const {
  const std::lock_guard lock(mutex_);
  NodeState state = state_;
  runner_.DescribeStalls(state);
  return state;
}

void FaultWatch::Watch(const std::stop_token& stop) const {
  NodeState logged;
  while (Pause(stop, Millis(250))) {
    NodeState state = Current();
    LogFaultChanges("this node", logged, state);
    logged = std::move(state);
  }
}

}  // namespace ringcache
