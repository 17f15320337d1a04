#include "node/replication/outgoing_move.h"

#include <utility>

#include "common/base/check.h"
#include "common/base/failpoint.h"
#include "common/base/log.h"

namespace ringcache {

OutgoingMove::OutgoingMove(CommitPipeline& pipeline, const SlotMove& move, Address target, TransferHello hello)
    : pipeline_(pipeline),
      slots_(ToSlotSet(move.slots)),
      target_(std::move(target)),
      hello_(std::move(hello)),
      call_timer_(pipeline.loop()) {
  for (SlotId slot = 0; slot < kSlotCount; ++slot)
    keys_ += slots_[slot] ? pipeline.engine().keyspace().keys(slot).size() : 0;
  Call();
}

OutgoingMove::~OutgoingMove() { pipeline_.engine().participant().Reopen(); }

void OutgoingMove::Call() {
  calling_again_ = false;
  hello_.clock = pipeline_.engine().clock().Now();
  feed_ = std::make_unique<Feed>(pipeline_, target_, hello_, slots_);
  feed_->set_rate(rate_);
}

void OutgoingMove::Follow(const SlotMove& move, uint64_t rate) {
  may_seal_ = move.may_seal;
  rate_ = rate;
  feed_->set_rate(rate);
}

void OutgoingMove::OnFlip() {
  if (phase_ == Phase::kMirroring) {
    pipeline_.CloseRecord();
    PingAndEnter(Phase::kDraining);
  } else if (phase_ != Phase::kDraining) {
    phase_ = Phase::kFinished;
  }
}

bool OutgoingMove::YieldSnapshot() {
  if (feed_->closed() || feed_->stage() != Feed::Stage::kSnapshot) return false;
  feed_->Close("a replica needs a full sync first");
  return true;
}

// After the flip this node deletes its copy of the slots, and those deletions must not reach the target.
void OutgoingMove::Forward(const Record& record) {
  if (phase_ < Phase::kDraining) feed_->Forward(record);
}

void OutgoingMove::Tick() {
  constexpr int kMostSilentTicks = 20;
  // A flip takes a few milliseconds when the store works.
  constexpr int kTicksUntilMirroring = 2;
  // While it mirrors, all of this shard's replies wait for the target. This must end before routers time out their
  // links.
  constexpr int kMostTicksUnanswered = 10;
  feed_->Tick(kMostSilentTicks);
  if (phase_ == Phase::kDelivered && ++idle_ticks_ >= kTicksUntilMirroring) {
    PingAndEnter(Phase::kAskingToMirror, RecordKind::kMirror);
  } else if (mirrors()) {
    idle_ticks_ = std::exchange(round_at_tick_, acknowledged()) == acknowledged() ? idle_ticks_ + 1 : 0;
    if (idle_ticks_ >= kMostTicksUnanswered) feed_->Close("it has stopped acknowledging");
  }
}

void OutgoingMove::PingAndEnter(Phase phase, RecordKind kind) {
  CHECK(phase >= phase_);
  phase_ = phase;
  awaited_round_ = pipeline_.NextRound();
  feed_->SendPing(awaited_round_, kind);
}

bool OutgoingMove::Review() {
  const Phase before = phase_;
  if (phase_ == Phase::kDraining && ping_answered()) {
    phase_ = Phase::kFinished;
  } else if (feed_->closed()) {
    OnLinkLost();
  } else {
    Advance();
  }
  room_ = feed_->Room();
  return phase_ != before;
}

void OutgoingMove::Advance() {
  switch (phase_) {
    case Phase::kCopying:
      if (acknowledged() != 0 && feed_->WithinRate() && CatchUp()) phase_ = Phase::kAwaitingPermission;
      break;
    case Phase::kAwaitingPermission:
      if (may_seal_) PingAndEnter(Phase::kCatchingUp);
      break;
    case Phase::kCatchingUp:
      // A part of a command across shards stays on the shard that prepared it.
      caught_up_ = caught_up_ || CatchUp();
      if (!caught_up_ || !pipeline_.engine().participant().Close(slots_)) break;
      failpoint::Reach("move-sealed");
      own_round_ = pipeline_.held_replies().required();
      PingAndEnter(Phase::kSealed);
      break;
    case Phase::kSealed:
      if (ping_answered() && pipeline_.held_replies().released() >= own_round_) phase_ = Phase::kDelivered;
      break;
    case Phase::kAskingToMirror:
      if (!ping_answered()) break;
      log::Warning("the map has not ended move {}; its slots are served again, and replies wait for its target", id());
      failpoint::Reach("move-mirroring");
      PingAndEnter(Phase::kMirroring);
      break;
    default: break;
  }
}

// Pings the target until it is close behind, and then returns true.
bool OutgoingMove::CatchUp() {
  // Sealing with more lag than this would keep clients waiting, unless the target is simply that far away.
  constexpr Millis kLagToSeal(10);
  constexpr int kMostRoundTrips = 8;
  if (!ping_answered()) return false;
  const bool close = feed_->CaughtUp(kLagToSeal) || ++round_trips_ >= kMostRoundTrips;
  feed_->set_catching_up(!close);
  if (close) {
    round_trips_ = 0;
  } else {
    PingAndEnter(phase_);
  }
  return close;
}

void OutgoingMove::OnLinkLost() {
  constexpr auto kTimeToAnswer = std::chrono::seconds(2);
  if (calling_again_ || phase_ == Phase::kGivenUp || phase_ >= Phase::kCutOff) return;
  if (!feed_->answered() && SteadyNow() - began_ <= kTimeToAnswer) {
    // The target may not have the map yet.
    calling_again_ = true;
    return call_timer_.After(Millis(1), [this] { Call(); });
  }
  // The target may be serving by now, without the writes that it has not acknowledged.
  if (mirrors() && acknowledged() < pipeline_.held_replies().required()) pipeline_.held_replies().DropHeld();
  if (phase_ == Phase::kDraining) {
    phase_ = Phase::kFinished;
    return;
  }
  // A target closes the link when it sees the flip, which is no failure.
  failed_ = !delivered() || mirrors();
  if (failed_) log::Warning("gave up move {} to {}: {}", id(), target_.ToString(), feed_->fault());
  phase_ = delivered() ? Phase::kCutOff : Phase::kGivenUp;
  if (phase_ == Phase::kGivenUp) pipeline_.engine().participant().Reopen();
}

}  // namespace ringcache
