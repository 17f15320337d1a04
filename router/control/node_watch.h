// Keeps a stream open to every node's agent, on one thread of its own, and judges from it who is alive.
//
// A broken stream is death. Silence is measured by a clock that stands still while this process does, so a router that
// was paused blames nobody.
#pragma once

#include <functional>
#include <memory>

#include "common/base/clock.h"
#include "router/control/observations.h"

namespace ringcache {

class NodeWatch {
 public:
  // `changed` is called on the watch's thread whenever there is news other than stats.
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
