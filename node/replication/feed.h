// Sends a history to another node: perhaps a snapshot, and then the records that follow it. A replica gets all slots,
// and the target of a move gets some. The records wait here while the snapshot is sent.
#pragma once

#include <deque>

#include "node/replication/commit_pipeline.h"
#include "node/replication/record_link.h"

namespace ringcache {

class Feed final : public RecordLink, private SnapshotSink {
 public:
  // For a replica, which has called.
  Feed(CommitPipeline& pipeline, OwnedStream stream);

  // For a move. It sends nothing until the target has answered.
  Feed(CommitPipeline& pipeline, const Address& target, const TransferHello& hello, const SlotSet& slots);

  ~Feed() override { pipeline_.snapshots().Remove(*this); }

  // One of these begins a replica's feed. The first fails if the records after `position` are no longer at hand.
  bool ContinueFrom(LogPosition position);
  void SendEverything();

  // Bytes a second for the snapshot; 0 for no limit.
  void set_rate(uint64_t rate) { rate_ = rate; }

  // The rate allows for all that has been sent. If not, a turn of the loop follows when it may.
  bool Paid();

  void Forward(const Record& record);
  void SendPing(uint64_t round, RecordKind kind = RecordKind::kPing);

  bool answered() const { return answered_; }

  // The other end has the snapshot, and has acknowledged a ping within this time.
  bool CaughtUp(Millis within) const { return ack_.round != 0 && round_trip_ <= within; }
  const Ack& ack() const { return ack_; }
  uint64_t snapshot_bytes() const { return snapshot_bytes_; }

 private:
  enum class Stage : uint8_t { kWaiting, kCapturing, kStreaming };

  bool OnRecord(const Record& record) override;
  void OnWritten() override;
  void OnClosed() override { pipeline_.snapshots().Remove(*this); }

  SlotSet OnSnapshotBegin(LogPosition position) override;
  bool hungry() const override;
  void OnSnapshotPart(std::string_view effects) override;
  void OnSnapshotEnd() override;

  Instant PaidAt() const;
  void Enqueue(std::string_view records);
  void Pump();

  CommitPipeline& pipeline_;
  std::optional<SlotSet> slots_;  // of a move
  Stage stage_ = Stage::kWaiting;
  LogPosition snapshot_at_;
  std::deque<Buffer> queue_;
  size_t queued_bytes_ = 0;
  Buffer scratch_;
  Ack ack_{};
  Instant::duration round_trip_{};
  bool answered_ = false;
  uint64_t snapshot_bytes_ = 0;
  uint64_t rate_ = 0;
  Instant snapshot_began_;
  Timer pace_timer_;
};

}  // namespace ringcache
