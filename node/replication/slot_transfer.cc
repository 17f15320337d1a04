#include "node/replication/slot_transfer.h"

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

void OutgoingMove::Call() {
  calling_again_ = false;
  hello_.clock = pipeline_.engine().clock().Now();
  feed_ = std::make_unique<Feed>(pipeline_, target_, hello_, slots_);
}

void OutgoingMove::Tick() {
  constexpr int kSilentTicks = 20;
  if (feed_->CountSilentTick() >= kSilentTicks) feed_->Close("it is silent");
}

bool OutgoingMove::Fail(std::string_view fault) {
  log::Warning("gave up move {} to {}: {}", id(), target_.ToString(), fault);
  return failed_ = true;
}

bool OutgoingMove::Review() {
  // Sealing later than this would keep clients waiting, unless the target is simply no closer.
  constexpr Millis kLagToSeal(10);
  constexpr int kMostLaps = 8;
  constexpr auto kTimeToAnswer = std::chrono::seconds(2);
  if (failed_ || delivered_ || calling_again_) return false;
  if (feed_->closed()) {
    if (feed_->answered() || SteadyNow() - began_ > kTimeToAnswer) return Fail(feed_->fault());
    // The target may not have the map yet.
    calling_again_ = true;
    call_timer_.After(Millis(1), [this] { Call(); });
    return false;
  }
  feed_->set_rate(rate_);
  if (sealed())
    return delivered_ = feed_->ack().round >= seal_round_ && pipeline_.held_replies().released() >= own_round_;

  if (!feed_->Paid() || std::exchange(answered_round_, feed_->ack().round) == feed_->ack().round) return false;
  const uint64_t round = pipeline_.NextRound();
  feed_->SendPing(round);
  if (!feed_->CaughtUp(kLagToSeal) && ++laps_ < kMostLaps) return false;
  failpoint::Reach("move-sealed");
  seal_round_ = round;
  own_round_ = pipeline_.held_replies().required();
  return true;
}

IncomingMove::IncomingMove(CommitPipeline& pipeline, OwnedStream stream, const SlotSet& slots)
    : RecordLink(pipeline.loop(), std::move(stream)), pipeline_(pipeline), slots_(slots) {
  this->stream().set_held_replies(&pipeline.held_replies());
  Acknowledge({});
}

bool IncomingMove::OnRecord(const Record& record) {
  Engine& engine = pipeline_.engine();
  if (engine.busy()) return false;
  switch (record.kind()) {
    case RecordKind::kSnapshotBegin:
      // An earlier try may have left some.
      for (SlotId table = 0; table < kTableCount; ++table) {
        if (slots_[SlotOfTable(table)]) engine.keyspace().FlushTable(table);
      }
      failpoint::Reach("move-staging");
      break;
    case RecordKind::kSnapshotPart:
    case RecordKind::kEffects:
      if (const Status room = engine.AdmitWrite(record.size()); !room.ok())
        throw std::runtime_error(std::string(ErrorText(room.error())));
      // Our own disposable keys make way. If there are none, it comes in all the same.
      engine.keyspace().set_now(engine.clock().Now());
      std::ignore = engine.memory().MakeRoom(record.size());
      engine.Replay(record.body());
      engine.journal().RecordForeign(record.body());
      break;
    case RecordKind::kSnapshotEnd: failpoint::Reach("move-staged"); break;
    case RecordKind::kPing:
    case RecordKind::kFarewell: Acknowledge({FieldReader(record.body()).Fixed<Ping>().round, 0}); break;
    default: FieldReader::Fail();
  }
  engine.FollowUp();
  return true;
}

}  // namespace ringcache
