// Drives one batch to its end: prepares its parts, runs its phases, or aborts it.
//
// A batch is committed once all its parts are prepared, and never if any is refused or found absent. That outcome is in
// the shards' journals and not here, and every request can be sent again. So the same class settles a batch that
// another router has abandoned, and two routers may drive one batch at once.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "router/routing/cross_shard/batch_plan.h"
#include "router/routing/links.h"

namespace ringcache {

class Batch {
 public:
  // What its jobs' clients are to be told.
  struct Outcome {
    enum Kind : uint8_t {
      kRan,          // the plan has the replies
      kConflict,     // nothing has run, and the jobs should wait for their locks next time
      kNotExecuted,  // nothing has run, because of `shard`
      kRefused,      // likewise, and the jobs that need `shard` get `error`
      kUnknown,
    };
    Kind kind;
    ShardId shard = kNoShard;
    std::string error;
  };

  // How much its jobs may read.
  struct ReadRoom {
    uint32_t bytes = 0;           // on each shard
    bool first_job_free = false;  // it runs however much it reads
  };

  // The jobs all write or all only read, and their shards are all being served.
  Batch(const Links& links, ScriptMirror& scripts, link::BatchId id, std::vector<Job> jobs, ReadRoom room);

  // For a batch that the part at `reporter` says is abandoned.
  Batch(const Links& links, ScriptMirror& scripts, link::BatchId id, SlotId home, SlotId reporter);

  const link::BatchId& id() const { return id_; }
  Instant began() const { return began_; }
  bool durable() const { return durable_; }
  size_t bytes() const { return plan_ ? plan_->text().size() : 0; }
  std::vector<Job>& jobs() { return jobs_; }
  BatchPlan& plan() { return *plan_; }

  // The outcome may be known, as kUnknown, long before the batch has ended.
  const std::optional<Outcome>& outcome() const { return outcome_; }
  bool ended() const { return stage_ == Stage::kEnded; }

  // The first slots of the parts that are to forget it, once it has ended.
  std::vector<SlotId> PartsToForget() const;

  // Sends what is due to the shards that can be reached.
  void SendDue();
  void KeepAlive() const;

  void OnReply(const Peer& peer, SlotId first_slot, const link::Decoded<link::PartReply>& reply);
  void OnLost(const Peer& peer, const NodeLink::Loss& loss);

 private:
  using Action = link::PartRequest::Action;

  enum class Stage : uint8_t {
    kFetchingPlan,  // from its home, to settle it
    kPreparing,
    kRunning,
    kAborting,  // a part is absent. The others tell whether that is because the batch has run and been forgotten
    kEnded,
  };

  struct Part {
    enum class State : uint8_t { kUntouched, kDue, kSent, kAnswered };

    SlotId first_slot;
    std::vector<link::Need> needs;
    std::string reads;  // KeyReads
    State state = State::kUntouched;
    Action action = link::PartRequest::kPrepare;
    uint32_t peer = 0;  // while it is sent
  };

  Phase::PartSlots Divide();
  void DivideReads(uint32_t first_job);
  Peer* PeerFor(SlotId slot) const { return links_.Serving(links_.ShardFor(slot)); }
  link::PartRequest RequestFor(Action action, uint32_t count = 0) const;
  void Send(size_t index, Peer& peer);
  static void Ask(Part& part, Action action);
  bool AllAnswered() const;
  void OnPlan(const link::Decoded<link::PartReply>& reply);
  void OnPrepareReply(size_t index, const link::Decoded<link::PartReply>& reply);
  void OnAbsent(size_t index);
  void RunNextPhase();
  void Abort(Outcome outcome);
  void End(Outcome outcome);

  const Links& links_;
  ScriptMirror& scripts_;
  link::BatchId id_;
  std::vector<Job> jobs_;
  bool durable_ = true;
  uint32_t read_room_ = 0;
  SlotId home_ = 0;
  Stage stage_ = Stage::kPreparing;
  std::vector<Part> parts_;  // by rising shard id, which is the order in which they wait for locks
  std::unique_ptr<BatchPlan> plan_;
  uint32_t phases_ = 0;
  bool last_phase_ = false;
  ShardId troubled_ = kNoShard;  // the latest whose link was lost, or that could not be reached
  Instant began_ = SteadyNow();
  std::optional<Instant> stalled_since_;
  std::optional<Outcome> outcome_;
};

}  // namespace ringcache
