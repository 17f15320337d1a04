// Keeps a stream open to every node's agent, on one thread of its own, and judges from it who is alive.
//
// A node whose stream breaks counts as dead. Silence is measured by a clock that stops while this process is paused, so
// a router that resumes does not take all nodes for silent.
#pragma once

#include <functional>
#include <memory>

#include "common/base/clock.h"
#include "router/control/observations.h"

namespace ringcache {

class NodeWatch {
 public:
  // `changed` is called on the watch's thread whenever a node's health or state changes, other than its stats.
  explicit NodeWatch(std::function<void()> changed);
  ~NodeWatch();

  // Any thread may call these.
  void Follow(const ClusterMap& map);
  Observations Observe() const;
  Millis now() const;

 private:
  class Streams;
  std::unique_ptr<Streams> streams_;
};

}  // namespace ringcache
