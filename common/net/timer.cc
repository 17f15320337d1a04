#include <utility>

#include "common/net/event_loop.h"
#include "common/net/reactor.h"

namespace ringcache {

struct Timer::State : std::enable_shared_from_this<State> {
  explicit State(Reactor& owner) : reactor(owner), alarm(owner.NewAlarm()) {}

  // An alarm that was replaced may still go off, so each one checks that it is the latest.
  void Start(Millis delay, bool repeat, std::function<void()> task) {
    alarm->Start(delay, [weak = weak_from_this(), start = ++starts, delay, repeat, task = std::move(task)] {
      const auto self = weak.lock();
      if (!self || self->starts != start) return;
      self->reactor.Enter();
      if (repeat) self->Start(delay, true, task);
      task();
    });
  }

  Reactor& reactor;
  std::unique_ptr<Reactor::Alarm> alarm;
  uint64_t starts = 0;
};

Timer::Timer(EventLoop& loop) : state_(std::make_shared<State>(loop.reactor())) {}
Timer::~Timer() = default;

void Timer::After(Millis delay, std::function<void()> task) { state_->Start(delay, false, std::move(task)); }
void Timer::Every(Millis period, std::function<void()> task) { state_->Start(period, true, std::move(task)); }

}  // namespace ringcache
