// A thread for work that blocks. It runs its tasks in order, and finishes all of them before it is destroyed.
#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "common/base/environment.h"

namespace ringcache {

class Worker {
 public:
  Worker();

  // From any thread.
  void Run(std::function<void()> task) { thread_->Run(std::move(task)); }

 private:
  std::unique_ptr<TaskThread> thread_;
};

}  // namespace ringcache
