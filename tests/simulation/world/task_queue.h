// Tasks that wait for one simulated thread: an event loop's ready handlers, or a worker's jobs.
#pragma once

#include <deque>
#include <functional>
#include <utility>

#include "tests/simulation/world/scheduler.h"

namespace ringcache::simulation {

struct TaskQueue {
  void Push(std::function<void()> task) {
    tasks.push_back(std::move(task));
    changed.NotifyAll();
  }

  void RunFirst() {
    const std::function<void()> task = std::move(tasks.front());
    tasks.pop_front();
    task();
  }

  std::deque<std::function<void()>> tasks;
  Condition changed;
};

}  // namespace ringcache::simulation
