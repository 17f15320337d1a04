#include "tests/simulation/world/scheduler.h"

#include <algorithm>
#include <exception>
#include <tuple>
#include <utility>

#include "common/base/check.h"
#include "node/engine/scripting/fiber.h"

namespace ringcache::simulation {

// A finished thread is used again, since a new stack costs system calls. One that was killed keeps its stack for good.
struct Thread {
  Process* process = nullptr;
  std::function<void()> body;
  uint64_t wait = 0;
  Fiber fiber{[this] { std::exchange(body, nullptr)(); }};
};

namespace {

struct Event {
  Duration time;
  uint64_t number;
  std::function<void()> task;
};

constexpr auto kLater = [](const Event& a, const Event& b) {
  return std::tie(a.time, a.number) > std::tie(b.time, b.number);
};

Duration the_time{};
uint64_t events_made = 0;
std::vector<Event> the_events;  // a heap, earliest first
std::vector<Thread*> idle_threads;
Thread* current_thread = nullptr;

void Wake(Condition::Waiter waiter) {
  Thread& thread = *waiter.thread;
  if (thread.wait != waiter.wait || thread.process->ended()) return;
  if (thread.process->paused()) return thread.process->OnResume([waiter] { Wake(waiter); });
  ++thread.wait;
  current_thread = &thread;
  if (thread.fiber.Run()) idle_threads.push_back(&thread);
  current_thread = nullptr;
}

void WakeAfter(Duration delay, Condition::Waiter waiter) {
  After(delay, [waiter] { Wake(waiter); });
}

// Now and then the kernel takes much longer to run a thread.
Duration TimeToWake() { return Below(500) == 0 ? UpTo(20ms) : Between(1us, 20us); }

Condition::Waiter CurrentWaiter() {
  CHECK(current_thread != nullptr);
  // The C++ runtime keeps one stack of exceptions for all fibers.
  CHECK(std::current_exception() == nullptr);
  return {current_thread, current_thread->wait};
}

}  // namespace

Duration Now() { return the_time; }
void Spend(Duration time) { the_time += time; }

void After(Duration delay, std::function<void()> task) {
  the_events.push_back({the_time + delay, ++events_made, std::move(task)});
  std::ranges::push_heap(the_events, kLater);
}

void Spawn(Process& process, std::function<void()> body) {
  if (idle_threads.empty()) idle_threads.push_back(new Thread);
  Thread& thread = *idle_threads.back();
  idle_threads.pop_back();
  thread.process = &process;
  thread.body = std::move(body);
  WakeAfter(TimeToWake(), {&thread, thread.wait});
}

Process* CurrentProcess() { return current_thread != nullptr ? current_thread->process : nullptr; }

void Sleep(Duration time) {
  WakeAfter(time, CurrentWaiter());
  current_thread->fiber.Suspend();
}

void RunEvents(const std::function<bool()>& done) {
  while (!done() && !the_events.empty()) {
    std::ranges::pop_heap(the_events, kLater);
    const Event event = std::move(the_events.back());
    the_events.pop_back();
    the_time = std::max(the_time, event.time);
    event.task();
  }
}

void Condition::NotifyAll() {
  for (const Waiter& waiter : waiters_) {
    if (waiter.wait == waiter.thread->wait) WakeAfter(TimeToWake(), waiter);
  }
  waiters_.clear();
}

void Condition::Block(std::optional<Duration> limit) {
  waiters_.push_back(CurrentWaiter());
  if (limit) WakeAfter(*limit, waiters_.back());
  current_thread->fiber.Suspend();
}

}  // namespace ringcache::simulation
