#include "tests/simulation/world/machine.h"

#include <utility>

#include "common/base/check.h"
#include "tests/simulation/world/scheduler.h"

namespace ringcache::simulation {

Process& Process::Start(Machine& machine) {
  CHECK(machine.process == nullptr && machine.powered());
  machine.process = new Process(machine);
  return *machine.process;
}

void Process::End() {
  if (std::exchange(ended_, true)) return;
  machine_.process = nullptr;
  for (const auto& task : on_end_) task();
  if (CurrentProcess() == this) Sleep({});
}

void Process::Pause() {
  if (pauses_++ == 0) paused_at_ = Now();
  if (CurrentProcess() == this) Sleep({});
}

void Process::Resume() {
  if (--pauses_ != 0) return;
  time_paused_ += Now() - paused_at_;
  for (auto& task : std::exchange(on_resume_, {})) After(UpTo(1ms), std::move(task));
}

Duration Process::RunningTime() const { return Now() - time_paused_; }

}  // namespace ringcache::simulation
