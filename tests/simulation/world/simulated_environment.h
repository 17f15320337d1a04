// Gives the code under test simulated clocks, chance, threads, event loops, failpoints and a log.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "common/base/environment.h"
#include "tests/simulation/world/chance.h"

namespace ringcache::simulation {

// Making one installs it for the rest of the real process.
class SimulatedEnvironment final : public Environment {
 public:
  SimulatedEnvironment(uint64_t seed, bool prints_log);

  std::chrono::steady_clock::time_point SteadyTime() override;
  int64_t UnixMicros() override;
  uint64_t RandomNumber() override { return TheRandom().Next(); }
  std::unique_ptr<TaskThread> StartThread() override;
  void Log(std::string_view line) override;
  bool ReachFailpoint(std::string_view name) override;
  int64_t FailpointNumber(std::string_view name) override;

  // A hash of every line of the log, with its time and its machine.
  uint64_t fingerprint() const { return fingerprint_; }

  // The same for all processes. Reaching a failpoint that has a number here returns true.
  std::map<std::string, int64_t, std::less<>> failpoints;

  // Called on the thread that reaches any failpoint.
  std::function<void(std::string_view name)> on_failpoint = [](std::string_view) {};

 private:
  bool prints_log_;
  Duration time_to_read_clock_;
  uint64_t fingerprint_ = 0;
};

}  // namespace ringcache::simulation
