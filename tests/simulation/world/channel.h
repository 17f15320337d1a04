// One direction of a connection between two machines. It delivers in order and after a delay. Like TCP it holds
// messages back while the way is blocked, and loses only those whose sender has had a power cut.
#pragma once

#include <functional>
#include <memory>

#include "tests/simulation/world/machine.h"

namespace ringcache::simulation {

class Channel {
 public:
  // The usual delay is between this and twice as much.
  static inline Duration latency = 100us;

  Channel(Machine& from, Machine& to);

  // `deliver` runs outside all threads, even if the channel is gone by then.
  void Send(std::function<void()> deliver);

 private:
  struct Queue;
  std::shared_ptr<Queue> queue_;
};

}  // namespace ringcache::simulation
