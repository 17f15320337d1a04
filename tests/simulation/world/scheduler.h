// Simulated time and threads. Everything runs on one real thread, as a sequence of events in the order of their times.
// A simulated thread is a fiber: it runs undisturbed until it sleeps or waits, and time jumps ahead when none can run.
//
// The state is global, because the code under test has global state too. So a real process holds one run.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "tests/simulation/world/machine.h"

namespace ringcache::simulation {

struct Thread;

// True time, since the run began.
Duration Now();

// Lets time pass while the current thread computes.
void Spend(Duration time);

// Runs `task` outside all threads, as the kernel or the network would. It must not block.
void After(Duration delay, std::function<void()> task);

// Starts a thread of the process.
void Spawn(Process& process, std::function<void()> body);

// Null outside all threads.
Process* CurrentProcess();

void Sleep(Duration time);

// Runs events until `done`, or until there are none.
void RunEvents(const std::function<bool()>& done);

// A condition variable. No lock is needed, since threads are not preempted.
class Condition {
 public:
  void NotifyAll();

  template <class Predicate>
  void Wait(Predicate holds) {
    while (!holds()) Block(std::nullopt);
  }

  // Returns whether the predicate holds.
  template <class Predicate>
  bool WaitFor(Duration limit, Predicate holds) {
    for (const Duration end = Now() + limit; !holds(); Block(end - Now())) {
      if (Now() >= end) return false;
    }
    return true;
  }

  struct Waiter {
    Thread* thread;
    uint64_t wait;  // counts the thread's waits, so that a wake-up cannot end a later one
  };

 private:
  void Block(std::optional<Duration> limit);

  std::vector<Waiter> waiters_;
};

}  // namespace ringcache::simulation
