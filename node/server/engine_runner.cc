#include "node/server/engine_runner.h"

#include "common/base/process.h"

namespace ringcache {
namespace {

constexpr Micros kSlice(500);

}  // namespace

EngineRunner::EngineRunner(EventLoop& loop, const Clock& clock, bool standalone)
    : loop_(loop), engine_(clock, standalone, [this] { ScheduleUpkeep(); }), timer_(loop) {
  ScheduleUpkeep();
}

void EngineRunner::MeasureFootprint() { engine_.memory().SetFootprint(ResidentBytes()); }

void EngineRunner::DescribeFaults(NodeState& state) {
  state.disk_failed = pipeline_.disk() != nullptr && pipeline_.disk()->faulty();
  state.out_of_memory = engine_.memory().exhausted();
  state.script_unkillable = engine_.scripts().unkillable();
  state.script_busy = engine_.busy() && !state.script_unkillable;
  DescribeStalls(state);
}

void EngineRunner::ScheduleUpkeep() {
  if (std::exchange(posted_, true)) return;
  loop_.Post([this] {
    posted_ = false;
    if (engine_.Maintain(kSlice)) return ScheduleUpkeep();
    timer_.After(engine_.TimeToNextUpkeep(), [this] { ScheduleUpkeep(); });
  });
}

}  // namespace ringcache
