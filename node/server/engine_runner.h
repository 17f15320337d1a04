// An engine and its commit pipeline on an event loop: its upkeep runs in slices between the loop's other work.
#pragma once

#include "common/net/event_loop.h"
#include "node/replication/commit_pipeline.h"

namespace ringcache {

class EngineRunner {
 public:
  EngineRunner(EventLoop& loop, const Clock& clock, bool standalone);

  EventLoop& loop() { return loop_; }
  Engine& engine() { return engine_; }
  CommitPipeline& pipeline() { return pipeline_; }

  // Once the process has everything but keys.
  void MeasureFootprint();

  // Sets the flags of kNodeFaults. DescribeStalls sets only those that show while the engine's thread is blocked, and
  // any thread may call it.
  void DescribeFaults(NodeState& state);
  void DescribeStalls(NodeState& state) const { pipeline_.DescribeStalls(state); }

 private:
  void ScheduleUpkeep();

  EventLoop& loop_;
  bool posted_ = false;
  Engine engine_;
  CommitPipeline pipeline_{loop_, engine_};
  Timer timer_;
};

}  // namespace ringcache
