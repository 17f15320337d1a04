#include "node/replication/feed.h"

#include "common/base/failpoint.h"

namespace ringcache {
namespace {

// More than this does not make the socket faster.
constexpr size_t kFeedWindow = 512 << 10;

}  // namespace

Feed::Feed(CommitPipeline& pipeline, OwnedStream stream)
    : RecordLink(pipeline.loop(), std::move(stream)), pipeline_(pipeline), pace_timer_(pipeline.loop()) {}

Feed::Feed(CommitPipeline& pipeline, const Address& target, const TransferHello& hello, const SlotSet& slots)
    : Feed(pipeline, Call(pipeline.loop(), target, hello)) {
  slots_ = slots;
}

bool Feed::ContinueFrom(LogPosition position) {
  stage_ = Stage::kStreaming;
  if (position == pipeline_.position() || pipeline_.backlog().Since(position, [&](auto records) { Enqueue(records); }))
    return true;
  stage_ = Stage::kWaiting;
  return false;
}

void Feed::SendEverything() { pipeline_.snapshots().Add(*this); }

bool Feed::OnRecord(const Record& record) {
  if (record.kind() != RecordKind::kAck) FieldReader::Fail();
  if (!std::exchange(answered_, true) && slots_) SendEverything();
  const auto ack = FieldReader(record.body()).Fixed<Ack>();
  if (ack.round == 0) return true;
  ack_ = ack;
  round_trip_ = SteadyNow() - CommitPipeline::TimeOf(ack.round);
  return true;
}

void Feed::Forward(const Record& record) {
  if (stage_ == Stage::kWaiting || closed()) return;
  if (!slots_) return Enqueue(record.bytes());
  scratch_.Clear();
  scratch_.Commit(scratch_.Reserve(Record::kHeaderSize) + Record::kHeaderSize);
  bool any = false;
  for (FieldReader effects(record.body()); !effects.empty();) {
    const Effect effect = Effect::Read(effects);
    const bool is_time = effect.kind == EffectKind::kTime;
    if (!is_time && !(*slots_)[SlotOfTable(effect.table)]) continue;
    scratch_.Append(effect.bytes);
    any |= !is_time;
  }
  if (!any) return;
  WriteRecordHeader(scratch_.data(), RecordKind::kEffects, record.position(), scratch_.size() - Record::kHeaderSize);
  Enqueue(scratch_.view());
}

void Feed::SendPing(uint64_t round, RecordKind kind) {
  if (closed()) return;
  const bool streaming = stage_ == Stage::kStreaming;
  scratch_.Clear();
  AppendSignal(streaming ? scratch_ : stream().output(), kind,
               Ping{streaming ? round : 0, pipeline_.engine().clock().Now()});
  streaming ? Enqueue(scratch_.view()) : stream().Flush();
}

void Feed::Enqueue(std::string_view records) {
  if (closed()) return;
  if (stage_ == Stage::kStreaming && queue_.empty() && stream().output().size() < kFeedWindow) [[likely]] {
    stream().output().Append(records);
    return stream().Flush();
  }
  // Past this, starting again costs less.
  constexpr size_t kLeastLimit = 256 << 20;
  if (queued_bytes_ > std::max(kLeastLimit, heap::Used() / 2)) return Close("it has fallen too far behind");
  if (queue_.empty() || queue_.back().size() >= kFeedWindow / 4) queue_.emplace_back();
  queue_.back().Append(records);
  queued_bytes_ += records.size();
}

void Feed::Pump() {
  for (; !queue_.empty() && stream().output().size() < kFeedWindow; queue_.pop_front()) {
    stream().output().Append(queue_.front().view());
    queued_bytes_ -= queue_.front().size();
    stream().Flush();
  }
}

void Feed::OnWritten() {
  if (stage_ == Stage::kStreaming) Pump();
  // The snapshot goes on at the end of a turn.
  if (stage_ == Stage::kCapturing && stream().output().size() < kFeedWindow && Paid()) pipeline_.loop().Post([] {});
}

Instant Feed::PaidAt() const {
  return rate_ == 0 ? Instant() : snapshot_began_ + Micros(snapshot_bytes_ * 1'000'000 / rate_);
}

bool Feed::Paid() {
  const Millis wait = std::chrono::ceil<Millis>(PaidAt() - SteadyNow());
  if (wait.count() > 0) pace_timer_.After(wait, [] {});
  return wait.count() <= 0;
}

SlotSet Feed::OnSnapshotBegin(LogPosition position) {
  stage_ = Stage::kCapturing;
  snapshot_at_ = position;
  snapshot_began_ = SteadyNow();
  if (slots_) failpoint::Reach("move-begun");
  if (!closed()) {
    AppendRecord(stream().output(), RecordKind::kSnapshotBegin, position);
    stream().Flush();
  }
  return slots_.value_or(SlotSet().set());
}

bool Feed::hungry() const {
  return !closed() && stream().output().size() < kFeedWindow && (rate_ == 0 || SteadyNow() >= PaidAt());
}

void Feed::OnSnapshotPart(std::string_view effects) {
  if (closed()) return;
  AppendRecord(stream().output(), RecordKind::kSnapshotPart, snapshot_at_, effects);
  stream().Flush();
  snapshot_bytes_ += effects.size();
}

void Feed::OnSnapshotEnd() {
  stage_ = Stage::kStreaming;
  if (closed()) return;
  AppendRecord(stream().output(), RecordKind::kSnapshotEnd, snapshot_at_);
  stream().Flush();
  SendPing(pipeline_.NextRound());
}

}  // namespace ringcache
