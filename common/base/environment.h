// The seam through which a simulation replaces what a process takes from the operating system: time, randomness,
// worker threads, the log and failpoints. The event loop has a seam of its own, in common/net/reactor.h.
//
// The servers never install one, and pay one predictable branch where they would use it.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

namespace ringcache {

// Runs its tasks in order, and finishes all of them before it is destroyed.
class TaskThread {
 public:
  virtual ~TaskThread() = default;
  virtual void Run(std::function<void()> task) = 0;
};

class Environment {
 public:
  // Null outside a simulation. It is set before any code that it affects runs.
  static inline Environment* simulated = nullptr;

  virtual ~Environment() = default;

  virtual std::chrono::steady_clock::time_point SteadyTime() = 0;
  virtual int64_t UnixMicros() = 0;
  virtual uint64_t RandomNumber() = 0;
  virtual std::unique_ptr<TaskThread> StartThread() = 0;
  virtual void Log(std::string_view line) = 0;

  // These stand for failpoint::Reach and failpoint::Number.
  virtual bool ReachFailpoint(std::string_view name) = 0;
  virtual int64_t FailpointNumber(std::string_view name) = 0;
};

}  // namespace ringcache
