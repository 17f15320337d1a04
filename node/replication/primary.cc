#include "node/replication/primary.h"

#include <algorithm>

#include "common/base/failpoint.h"

namespace ringcache {

Primary::Primary(CommitPipeline& pipeline, ShardClock& clock, Copy self, Instant first_serving,
                 std::function<void()> changed)
    : pipeline_(pipeline),
      clock_(clock),
      self_(std::move(self)),
      changed_(std::move(changed)),
      replicas_(pipeline, self_),
      waiting_out_lease_(first_serving > SteadyNow()),
      lease_timer_(pipeline.loop()),
      tick_timer_(pipeline.loop()) {
  pipeline.set_copies(this);
  tick_timer_.Every(RecordLink::kTick, [this] { Tick(); });
  if (!waiting_out_lease_) return;
  lease_timer_.After(std::chrono::ceil<Millis>(first_serving - SteadyNow()), [this] {
    waiting_out_lease_ = false;
    Serve();
  });
}

Primary::~Primary() {
  changed_ = [] {};
  outgoing_.reset();
  pipeline_.set_copies(nullptr);
  pipeline_.engine().Serve({});
}

void Primary::Follow(const MapPointer& map, const Shard& shard, bool asynchronous) {
  const bool first = std::exchange(map_, map) == nullptr;
  shard_ = shard.id;
  term_ = shard.term;
  asynchronous_ = asynchronous;
  pipeline_.engine().journal().set_term(LogPosition::TermOf(shard_, term_));
  for (SlotId slot = 0; slot < kSlotCount; ++slot) owned_[slot] = map->owners[slot] == shard_;
  const bool sends = std::ranges::count(map->moves, shard_, &SlotMove::from) != 0;
  pipeline_.set_wants_records(!shard.replicas.empty() || shard.in_sync.size() > 1 || sends);
  // What it has is from before the shard's history began.
  if (first && pipeline_.position().term < LogPosition::TermOf(shard_, shard.first_term)) DropOrphans({});
  replicas_.Follow(*map, shard);
  FollowMoves(shard);
}

void Primary::FollowInSyncSet(const ClusterMap& map, const Shard& shard) {
  // With the journal off there is no replica to lose, and a first one would be given a history with a gap.
  if (pipeline_.engine().journal().on()) replicas_.Follow(map, shard);
}

void Primary::FollowMoves(const Shard& shard) {
  const auto under_way = [&](uint64_t id) { return std::ranges::count(map_->moves, id, &SlotMove::id) != 0; };
  if (outgoing_ && !under_way(outgoing_->id())) {
    if ((outgoing_->slots() & owned_).none()) {
      failpoint::Reach("move-flipped");
      moved_keys_ += outgoing_->keys();
      moved_bytes_ += outgoing_->bytes();
    }
    outgoing_.reset();
  }
  std::erase_if(incoming_, [&](const auto& move) { return !under_way(move.first); });

  SlotSet kept = owned_;
  for (const SlotMove& move : map_->moves) {
    if (move.to == shard.id) kept |= ToSlotSet(move.slots);
    const Shard* const to = map_->FindShard(move.to);
    const Member* const target = to != nullptr ? map_->PrimaryOf(*to) : nullptr;
    if (move.from != shard.id || outgoing_ || target == nullptr) continue;
    outgoing_ =
        std::make_unique<OutgoingMove>(pipeline_, move, target->address,
                                       TransferHello{map_->cluster_id, target->incarnation, to->term, self_, move.id});
  }
  if (outgoing_) outgoing_->set_rate(map_->move_rate);
  Serve();
  DropOrphans(kept);
}

void Primary::DropOrphans(const SlotSet& kept) {
  Engine& engine = pipeline_.engine();
  for (SlotId slot = 0; slot < kSlotCount; ++slot) {
    if (kept[slot]) continue;
    for (const SlotId table : {slot, LeasesOf(slot), InternalKeysOf(slot)}) engine.keyspace().FlushTable(table);
  }
  engine.FollowUp();
}

void Primary::Serve() {
  SlotSet slots = serving() ? owned_ : SlotSet();
  if (outgoing_ && outgoing_->sealed()) slots &= ~outgoing_->slots();
  pipeline_.engine().Serve(slots, term_);
}

void Primary::Accept(const TransferHello& hello, OwnedStream stream) {
  if (hello.term != term_) return;
  if (hello.move == 0) return replicas_.Accept(hello, std::move(stream));
  const auto move = std::ranges::find(map_->moves, hello.move, &SlotMove::id);
  if (move == map_->moves.end() || move->to != shard_ || stage_ != Stage::kActive) return;
  clock_.WaitFor(hello.clock);
  incoming_[move->id] = std::make_unique<IncomingMove>(pipeline_, std::move(stream), ToSlotSet(move->slots));
}

void Primary::Halt(bool halted) {
  if (halted == (stage_ != Stage::kActive)) return;
  if (halted) {
    // The reads so far must come under the lease before it is given back.
    pipeline_.Seal();
    EndTurn(true);
    for (const auto& [id, move] : incoming_) move->Close("this node is handing over");
    stage_ = Stage::kDraining;
    failpoint::Reach("handover-sealed");
  } else {
    stage_ = Stage::kActive;
    lease_floor_ = pipeline_.NextRound();
  }
  Serve();
}

void Primary::Forward(const Record& record) {
  forwarded_ = true;
  replicas_.Forward(record);
  if (outgoing_) outgoing_->Forward(record);
}

uint64_t Primary::PingReplicas() {
  const uint64_t round = pipeline_.NextRound();
  replicas_.SendPings(round, stage_ >= Stage::kSayingFarewell ? RecordKind::kFarewell : RecordKind::kPing);
  return lease_asked_ = round;
}

void Primary::EndTurn(bool has_replies) {
  bool news = replicas_.Review();
  const uint64_t confirmed = replicas_.acknowledged();
  const bool waits = confirmed != UINT64_MAX && !asynchronous_;
  uint64_t required = 0;
  if (std::exchange(forwarded_, false)) {
    required = PingReplicas();
  } else if (has_replies && waits && serving()) {
    // What these replies read was read by now. If the lease still holds, no other primary had begun.
    const Instant now = SteadyNow();
    if (confirmed <= lease_floor_ || now >= CommitPipeline::TimeOf(confirmed) + kReadLease) {
      required = PingReplicas();
    } else if (now >= CommitPipeline::TimeOf(lease_asked_) + kReadLease / 2) {
      PingReplicas();
    }
  }
  if (waits && required != 0) pipeline_.held_replies().Require(required);

  if (outgoing_ && !pipeline_.engine().busy() && outgoing_->Review()) {
    news = true;
    Serve();
  }
  if (stage_ == Stage::kDraining && acknowledged() >= pipeline_.held_replies().required()) {
    stage_ = Stage::kSayingFarewell;
    farewell_round_ = PingReplicas();
  }
  if (stage_ == Stage::kSayingFarewell && confirmed >= farewell_round_) {
    stage_ = Stage::kStopped;
    news = true;
  }
  if (news) changed_();
}

void Primary::Tick() {
  replicas_.Tick();
  pipeline_.Seal();
  PingReplicas();
  if (outgoing_) outgoing_->Tick();
  for (const auto& [id, move] : incoming_) move->Tick();
}

void Primary::Describe(NodeState& state) const {
  state.proposal = replicas_.proposal();
  state.moved_keys = moved_keys_;
  state.moved_bytes = moved_bytes_;
  if (!outgoing_) return;
  state.moved_bytes += outgoing_->bytes();
  if (outgoing_->delivered()) state.sealed_move = outgoing_->id();
  if (outgoing_->failed()) state.failed_move = outgoing_->id();
}

}  // namespace ringcache
