// Decides how many more bytes of records one Feed may be given before writes must wait for its receiver. That bounds
// the feed's memory, and makes every full sync and every move end, however fast clients write. It does no I/O.
//
// - While a snapshot is sent, the records behind it cannot leave. Half of the snapshot's budget is open at once, and
//   the rest opens as the snapshot arrives, so that writes slow down instead of stopping until its end.
// - Afterwards the bound is on the lag: the bytes that the receiver has not confirmed. A lag above the bound shrinks,
//   because writes get only one byte for every two that arrive.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ringcache {

class FlowControl {
 public:
  // The lag to which a receiver is brought before replies start to wait for it.
  static constexpr uint64_t kCaughtUpLag = 256 << 10;

  // Each takes a `maxmemory` of 0 for a node with no limit.
  static uint64_t SteadyLag(uint64_t maxmemory);
  static uint64_t SnapshotBudget(uint64_t maxmemory, uint64_t used);

  void OnQueued(size_t bytes) { queued_ += bytes; }

  // `total` counts from the start of the connection.
  void OnReceived(uint64_t total);

  // `expected_bytes` is a guess at the snapshot's size. A bad one only makes the pace of writes uneven.
  void BeginSnapshot(uint64_t budget, uint64_t expected_bytes);

  // Also for a feed that starts from the backlog: the lag that it has now is allowed, and shrinks from here.
  void BeginStreaming();

  uint64_t lag() const { return queued_ - received_; }
  uint64_t snapshot_budget() const { return budget_; }

  // During the snapshot, with `buffered` bytes in the feed's queues.
  uint64_t RoomBehindSnapshot(uint64_t buffered) const;

  // At any other time.
  uint64_t RoomWithin(uint64_t wanted_lag) const;

 private:
  uint64_t queued_ = 0;
  uint64_t received_ = 0;
  uint64_t budget_ = 0;
  uint64_t expected_bytes_ = 0;
  uint64_t allowed_lag_ = 0;
};

}  // namespace ringcache
