#include "common/base/worker.h"

#include <sched.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace ringcache {
namespace {

class SystemThread final : public TaskThread {
 public:
  void Run(std::function<void()> task) override {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
    changed_.notify_one();
  }

 private:
  void Work(const std::stop_token& stop) {
    // With this policy, waking the thread does not preempt the thread that gave it the task.
    const sched_param priority{};
    sched_setscheduler(0, SCHED_BATCH, &priority);
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [&] { return !tasks_.empty(); })) {
      std::function<void()> task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      std::exchange(task, nullptr)();
      lock.lock();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::function<void()>> tasks_;
  std::jthread thread_{[this](const std::stop_token& stop) { Work(stop); }};
};

}  // namespace

Worker::Worker()
    : thread_(Environment::simulated != nullptr ? Environment::simulated->StartThread()
                                                : std::make_unique<SystemThread>()) {}

}  // namespace ringcache
