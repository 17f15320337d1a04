#include "node/replication/follower.h"

#include <algorithm>

#include "common/base/failpoint.h"
#include "common/base/log.h"
#include "node/replication/replica_set.h"

namespace ringcache {

class Follower::Upstream final : public RecordLink {
 public:
  explicit Upstream(Follower& owner)
      : RecordLink(owner.pipeline_.loop(), Call(owner.pipeline_.loop(), owner.primary_, owner.hello_)),
        owner_(owner),
        pipeline_(owner.pipeline_) {
    stream().set_held_replies(&pipeline_.held_replies());
  }

  // Half a snapshot is no state of the shard.
  ~Upstream() override {
    if (loading_) pipeline_.Forget();
  }

  void KeepAlive() {
    if (!closed()) Acknowledge({});
  }

 private:
  bool OnRecord(const Record& record) override {
    owner_.heard_ = true;
    owner_.SetLost(false);
    const bool is_part = record.kind() == RecordKind::kSnapshotPart || record.kind() == RecordKind::kSnapshotEnd;
    if (record.kind() < RecordKind::kPing && is_part != loading_) FieldReader::Fail();
    if (const Disk* const disk = pipeline_.disk(); disk != nullptr && !loading_) {
      if (disk->replacing()) return false;
      if (!disk->logging()) throw std::runtime_error("this node's disk has failed");
    }
    switch (record.kind()) {
      case RecordKind::kEffects:
        if (record.position().sequence != pipeline_.position().sequence + 1) FieldReader::Fail();
        pipeline_.Adopt(record);
        return true;
      case RecordKind::kPing:
      case RecordKind::kFarewell: Answer(record); return true;
      default: return Load(record);
    }
  }

  void OnClosed() override { owner_.OnClosed(); }

  void Answer(const Record& record) {
    // For the clocks of two machines that run at different speeds.
    constexpr Millis kMargin(10);
    const auto ping = FieldReader(record.body()).Fixed<Ping>();
    owner_.HearClock(ping.clock);
    if (ping.round != 0)
      owner_.lease_ends_ = record.kind() == RecordKind::kFarewell ? Instant() : SteadyNow() + kReadLease + kMargin;
    Acknowledge({ping.round, pipeline_.position().sequence});
  }

  bool Load(const Record& record) {
    if (record.kind() == RecordKind::kSnapshotBegin) {
      loading_ = true;
      pipeline_.Wipe();
      if (Disk* const disk = pipeline_.disk()) store_ = &disk->Replace();
      if (store_ != nullptr) store_->OnSnapshotBegin(record.position());
      failpoint::Reach("sync-begun");
    } else if (record.kind() == RecordKind::kSnapshotPart) {
      // What was wiped makes room for what comes.
      if (pipeline_.engine().keyspace().reaper().pending() > 1000 || (store_ != nullptr && !store_->hungry()))
        return false;
      pipeline_.engine().Replay(record.body());
      if (store_ != nullptr) store_->OnSnapshotPart(record.body());
    } else if (record.kind() == RecordKind::kSnapshotEnd) {
      failpoint::Reach("sync-loaded");
      loading_ = false;
      pipeline_.engine().journal().set_position(record.position());
      if (store_ != nullptr) store_->OnSnapshotEnd();
      log::Info("has the primary's {} keys", pipeline_.engine().keyspace().GrandTotals().keys);
    } else {
      FieldReader::Fail();
    }
    return true;
  }

  Follower& owner_;
  CommitPipeline& pipeline_;
  SnapshotSink* store_ = nullptr;
  bool loading_ = false;
};

Follower::Follower(CommitPipeline& pipeline, ShardClock& clock, Instant& lease_ends, Address primary,
                   TransferHello hello, std::function<void()> changed)
    : pipeline_(pipeline),
      clock_(clock),
      lease_ends_(lease_ends),
      primary_(std::move(primary)),
      hello_(std::move(hello)),
      changed_(std::move(changed)),
      call_timer_(pipeline.loop()),
      tick_timer_(pipeline.loop()) {
  pipeline.set_wants_records(true);
  tick_timer_.Every(RecordLink::kTick, [this] { Tick(); });
  Call();
}

Follower::~Follower() {
  if (const auto offset = std::max(offsets_[0], offsets_[1])) clock_.SetOffset(*offset);
}

void Follower::Call() {
  upstream_.reset();
  if (const Disk* const disk = pipeline_.disk(); disk != nullptr && !disk->logging())
    return call_timer_.After(Millis(50), [this] { Call(); });
  hello_.position = pipeline_.position();
  upstream_ = std::make_unique<Upstream>(*this);
}

void Follower::OnClosed() {
  constexpr Millis kLongestPause(200);
  const bool was_heard = std::exchange(heard_, false);
  if (was_heard) log::Warning("lost the primary at {}: {}", primary_.ToString(), upstream_->fault());
  pause_ = was_heard ? Millis(2) : std::min(2 * pause_ + Millis(1), kLongestPause);
  call_timer_.After(pause_, [this] { Call(); });
  SetLost(true);
}

void Follower::SetLost(bool lost) {
  if (std::exchange(lost_, lost) != lost) changed_();
}

// A ping that was delayed makes the clock seem behind, so the one that is furthest ahead is the truest.
void Follower::HearClock(UnixMillis time) { offsets_[0] = std::max(offsets_[0], std::optional(clock_.OffsetOf(time))); }

void Follower::Tick() {
  constexpr int kTicksUntilLost = 7;
  constexpr int kTicksUntilCallingAgain = 24;
  constexpr int kTicksInSpan = 16;
  if (!upstream_ || upstream_->closed()) return;
  const int silent = upstream_->CountSilentTick();
  if (silent >= kTicksUntilLost) SetLost(true);
  if (silent >= kTicksUntilCallingAgain) upstream_->Close("it is silent");
  if (heard_) upstream_->KeepAlive();
  if (silent == 0 && offsets_[0] && ++ticks_heard_ % kTicksInSpan == 0) offsets_[1] = std::exchange(offsets_[0], {});
}

}  // namespace ringcache
