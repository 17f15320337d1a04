// Keeps a node's present faults for its metrics, and logs when one begins or ends. It has a thread of its own, because
// a stalled disk blocks the engine's.
#pragma once

#include <mutex>
#include <thread>

#include "common/cluster/cluster_status.h"
#include "node/server/engine_runner.h"

namespace ringcache {

class FaultWatch {
 public:
  explicit FaultWatch(const EngineRunner& runner);

  // What the engine's thread has last found. It calls this a few times a second.
  void Update(const NodeState& state);

  // The same, with the disk's stalls as they are now. For any thread.
  NodeState Current() const;

 private:
  void Watch(const std::stop_token& stop) const;

  const EngineRunner& runner_;
  mutable std::mutex mutex_;
  NodeState state_;
  std::jthread thread_;
};

}  // namespace ringcache
