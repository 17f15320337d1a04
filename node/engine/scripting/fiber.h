// A second stack on the same thread, on which a task can stop halfway and go on later.
#pragma once

#include <functional>
#include <memory>

namespace ringcache {

class Fiber {
 public:
  // `task` is what every Run begins.
  explicit Fiber(std::function<void()> task);

  // No task may be suspended.
  ~Fiber();

  // Begins the task, or goes on with it if it is suspended. Returns whether it has finished.
  bool Run();

  // From within the task: makes Run return false.
  void Suspend();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ringcache
