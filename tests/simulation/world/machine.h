// The simulated machines, and the processes on them. A machine runs one process at a time. Neither is ever destroyed.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tests/simulation/world/chance.h"

namespace ringcache::simulation {

class Process;

// Faults may overlap, so each is a count or a sum.
struct Machine {
  std::string name;            // also its address
  Process* process = nullptr;  // null while none runs

  int power_cuts = 0;  // under way
  uint64_t boot = 0;   // rises with each power cut

  std::map<std::string, int> partitions;  // by the machine that this one cannot send to
  Duration extra_delay{};                 // of all that it sends or receives

  Duration steady_offset = 1h;
  double clock_rate = 1;
  Duration wall_skew{};

  bool powered() const { return power_cuts == 0; }
};

class Process {
 public:
  // Becomes the machine's process.
  static Process& Start(Machine& machine);

  Machine& machine() const { return machine_; }
  bool ended() const { return ended_; }
  bool paused() const { return pauses_ != 0; }

  // Like SIGKILL: its threads never run again, and no destructor does. If one of them is the caller, this never
  // returns.
  void End();
  void OnEnd(std::function<void()> task) { on_end_.push_back(std::move(task)); }

  // Like SIGSTOP and SIGCONT, but they nest. One of its threads that calls Pause stops there.
  void Pause();
  void Resume();
  void OnResume(std::function<void()> task) { on_resume_.push_back(std::move(task)); }

  // A clock that stands still while the process is paused. For its own threads.
  Duration RunningTime() const;

 private:
  explicit Process(Machine& machine) : machine_(machine) {}

  Machine& machine_;
  bool ended_ = false;
  int pauses_ = 0;
  Duration paused_at_{};
  Duration time_paused_{};
  std::vector<std::function<void()>> on_end_;
  std::vector<std::function<void()>> on_resume_;
};

}  // namespace ringcache::simulation
