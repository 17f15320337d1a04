// A node as a replica, for one term of its shard. It calls the primary until it answers, applies what comes, and
// acknowledges it.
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
  // `lease_ends` outlives it, and is when the last lease that this node granted runs out. `changed` is called when
  // lost() has.
  Follower(CommitPipeline& pipeline, ShardClock& clock, Instant& lease_ends, Address primary, TransferHello hello,
           std::function<void()> changed);
  ~Follower();

  uint64_t term() const { return hello_.term; }

  // It cannot reach the primary.
  bool lost() const { return lost_; }

 private:
  class Upstream;

  void Call();
  void OnClosed();
  void SetLost(bool lost);
  void HearClock(UnixMillis time);
  void Tick();

  CommitPipeline& pipeline_;
  ShardClock& clock_;
  Instant& lease_ends_;
  Address primary_;
  TransferHello hello_;
  std::function<void()> changed_;
  std::unique_ptr<Upstream> upstream_;
  bool lost_ = false;
  bool heard_ = false;
  Millis pause_{};
  std::array<std::optional<Millis>, 2> offsets_;  // of the primary's clock, in this span of ticks and the one before
  int ticks_heard_ = 0;
  Timer call_timer_;
  Timer tick_timer_;
};

}  // namespace ringcache
