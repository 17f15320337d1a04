#include "tests/simulation/world/channel.h"

#include <list>
#include <utility>

#include "tests/simulation/world/scheduler.h"

namespace ringcache::simulation {

struct Channel::Queue : std::enable_shared_from_this<Queue> {
  struct Message {
    Duration due;
    uint64_t boot;  // of the sender
    std::function<void()> deliver;
  };

  Queue(Machine& sender, Machine& receiver) : from(sender), to(receiver) {}

  bool blocked() const {
    const auto partition = from.partitions.find(to.name);
    return !to.powered() || (partition != from.partitions.end() && partition->second != 0);
  }

  void TryAfter(Duration delay) {
    After(delay, [self = shared_from_this()] { self->DeliverFirst(); });
  }

  void DeliverFirst() {
    if (messages.front().boot == from.boot) {
      if (blocked()) return TryAfter(Between(20ms, 400ms));
      messages.front().deliver();
    }
    messages.pop_front();
    if (!messages.empty()) TryAfter(messages.front().due - Now());
  }

  Machine& from;
  Machine& to;
  std::list<Message> messages;
};

Channel::Channel(Machine& from, Machine& to) : queue_(std::make_shared<Queue>(from, to)) {}

void Channel::Send(std::function<void()> deliver) {
  Queue& queue = *queue_;
  if (!queue.from.powered()) return;
  const Duration delay = Between(latency, 2 * latency) + Between({}, queue.from.extra_delay + queue.to.extra_delay);
  queue.messages.push_back({Now() + delay, queue.from.boot, std::move(deliver)});
  if (queue.messages.size() == 1) queue.TryAfter(delay);
}

}  // namespace ringcache::simulation
