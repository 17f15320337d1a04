// The two ends of a move, each on the primary of its shard.
#pragma once

#include <memory>

#include "node/replication/feed.h"

namespace ringcache {

// Sends the slots while they are still served, and seals them only once the target is close behind.
class OutgoingMove {
 public:
  OutgoingMove(CommitPipeline& pipeline, const SlotMove& move, Address target, TransferHello hello);

  uint64_t id() const { return hello_.move; }
  const SlotSet& slots() const { return slots_; }
  void set_rate(uint64_t rate) { rate_ = rate; }

  // From then on the slots must not be served, for as long as the map has the move.
  bool sealed() const { return seal_round_ != 0; }

  // The target's copies have all of them, and nothing that this node's copies lack.
  bool delivered() const { return delivered_; }
  bool failed() const { return failed_; }

  uint64_t keys() const { return keys_; }
  uint64_t bytes() const { return feed_->snapshot_bytes(); }

  void Forward(const Record& record) { feed_->Forward(record); }
  void Tick();

  // At the end of a turn, when every change is in a sealed record. Returns whether any of the above has changed.
  bool Review();

 private:
  void Call();
  bool Fail(std::string_view fault);

  CommitPipeline& pipeline_;
  SlotSet slots_;
  Address target_;
  TransferHello hello_;
  std::unique_ptr<Feed> feed_;
  Timer call_timer_;
  Instant began_ = SteadyNow();
  bool calling_again_ = false;
  uint64_t rate_ = 0;
  uint64_t keys_ = 0;
  uint64_t answered_round_ = 0;
  int laps_ = 0;
  uint64_t seal_round_ = 0;
  uint64_t own_round_ = 0;
  bool delivered_ = false;
  bool failed_ = false;
};

// Applies what the source sends, and records it as this shard's own. Its acknowledgements pass the gate, so they say
// that this shard's copies have it too.
class IncomingMove final : public RecordLink {
 public:
  IncomingMove(CommitPipeline& pipeline, OwnedStream stream, const SlotSet& slots);

  void Tick() {
    if (!closed()) Acknowledge({});
  }

 private:
  bool OnRecord(const Record& record) override;

  CommitPipeline& pipeline_;
  SlotSet slots_;
};

}  // namespace ringcache
