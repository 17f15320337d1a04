// A node as a replica, for one term of its shard. It connects to the primary, retrying until that succeeds, and applies
// and acknowledges the records that it receives.
#pragma once

#include <array>
#include <functional>
#include <memory>

#include "node/replication/commit_pipeline.h"
#include "node/replication/record_link.h"
#include "node/replication/shard_clock.h"

namespace ringcache {

class Follower {
 public:
  // `read_lease_ends` outlives it, and is when the last read lease that this node granted runs out. `changed` is called
  // when lost() changes.
  Follower(CommitPipeline& pipeline, ShardClock& clock, Instant& read_lease_ends, Address primary, TransferHello hello,
           std::function<void()> changed);
  ~Follower();

  uint64_t term() const { return hello_.term; }

  // Whether the map has this node in the in-sync set.
  void set_in_sync(bool in_sync) { in_sync_ = in_sync; }

  // Whether it cannot reach the primary, and may be promoted. Always false while it is diverged.
  bool lost() const { return lost_ && !diverged_; }

  // It failed to apply a record, and has not caught up again. It must not be promoted.
  bool diverged() const { return diverged_; }

 private:
  class Upstream;

  void Call();
  void OnClosed();
  void SetLost(bool lost);
  void HearClock(const Ping& ping);
  void Tick();

  CommitPipeline& pipeline_;
  ShardClock& clock_;
  Instant& read_lease_ends_;
  Address primary_;
  TransferHello hello_;
  std::function<void()> changed_;
  std::unique_ptr<Upstream> upstream_;
  bool lost_ = false;
  bool diverged_ = false;
  bool heard_ = false;
  bool in_sync_ = false;
  Millis pause_{};
  std::array<std::optional<Millis>, 2> offsets_;  // of the primary's clock, in this span of ticks and the one before
  uint64_t clock_setbacks_ = 0;
  int ticks_heard_ = 0;
  Timer call_timer_;
  Timer tick_timer_;
};

}  // namespace ringcache
