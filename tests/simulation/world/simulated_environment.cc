#include "tests/simulation/world/simulated_environment.h"

#include <fmt/core.h>

#include <cstdio>
#include <utility>

#include "tests/simulation/world/simulated_reactor.h"
#include "tests/simulation/world/task_queue.h"

namespace ringcache::simulation {
namespace {

class SimulatedWorker final : public TaskThread {
 public:
  SimulatedWorker() {
    Spawn(*CurrentProcess(), [this] { Work(); });
  }

  ~SimulatedWorker() override {
    queue_.Push([this] { stopped_ = true; });
    queue_.changed.Wait([&] { return stopped_; });
  }

  void Run(std::function<void()> task) override { queue_.Push(std::move(task)); }

 private:
  void Work() {
    while (!stopped_) {
      queue_.changed.Wait([&] { return !queue_.tasks.empty(); });
      queue_.RunFirst();
    }
    queue_.changed.NotifyAll();
  }

  TaskQueue queue_;
  bool stopped_ = false;
};

}  // namespace

SimulatedEnvironment::SimulatedEnvironment(uint64_t seed, bool prints_log) : prints_log_(prints_log) {
  TheRandom() = Random(Random(seed).Next());
  time_to_read_clock_ = OneOf<Duration>({30ns, 300ns, 3us});
  Environment::simulated = this;
  Reactor::make = MakeSimulatedReactor;
}

// Computing takes no simulated time, but reading the clock does. Otherwise work that runs for a time slice would not
// end.
std::chrono::steady_clock::time_point SimulatedEnvironment::SteadyTime() {
  Spend(time_to_read_clock_);
  const Machine& machine = CurrentProcess()->machine();
  return Instant(machine.steady_offset + std::chrono::duration_cast<Duration>(Now() * machine.clock_rate));
}

int64_t SimulatedEnvironment::UnixMicros() {
  constexpr std::chrono::seconds kStart(1'800'000'000);
  return (kStart + Now() + CurrentProcess()->machine().wall_skew) / 1us;
}

std::unique_ptr<TaskThread> SimulatedEnvironment::StartThread() { return std::make_unique<SimulatedWorker>(); }

void SimulatedEnvironment::Log(std::string_view line) {
  const std::string_view who = CurrentProcess() != nullptr ? CurrentProcess()->machine().name : std::string_view();
  const std::string text = fmt::format("{:10.6f} {:8} {}\n", Now() / 1.0s, who, line);
  fingerprint_ = Random(fingerprint_).Next() ^ std::hash<std::string>()(text);
  if (prints_log_) std::fputs(text.c_str(), stderr);
}

bool SimulatedEnvironment::ReachFailpoint(std::string_view name) {
  on_failpoint(name);
  return FailpointNumber(name) != 0;
}

int64_t SimulatedEnvironment::FailpointNumber(std::string_view name) {
  const auto found = failpoints.find(name);
  return found != failpoints.end() ? found->second : 0;
}

}  // namespace ringcache::simulation
