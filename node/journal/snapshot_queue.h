// Gives snapshots to those who want one, in turn: the disk, a replica or the target of a move.
#pragma once

#include <deque>
#include <optional>

#include "common/base/clock.h"
#include "common/cluster/log_position.h"
#include "node/journal/snapshot.h"

namespace ringcache {

class SnapshotSink {
 public:
  virtual ~SnapshotSink() = default;

  // The snapshot has all records up to `position`, and none after it. Returns the slots that it is of.
  virtual SlotSet OnSnapshotBegin(LogPosition position) = 0;

  // While it is not, it gets only what writes are about to change.
  virtual bool hungry() const = 0;

  virtual void OnSnapshotPart(std::string_view effects) = 0;
  virtual void OnSnapshotEnd() = 0;
};

class SnapshotQueue {
 public:
  explicit SnapshotQueue(Keyspace& keyspace) : keyspace_(keyspace) {}

  bool idle() const { return !snapshot_ && waiting_.empty(); }

  void Add(SnapshotSink& sink) { waiting_.push_back(&sink); }

  // At any time, also from the sink's own calls, and also if it is not there.
  void Remove(SnapshotSink& sink);

  // Only between commands, and when every change so far is in the records up to `position`. Returns whether it could
  // go on at once.
  bool Advance(LogPosition position, Micros slice);

 private:
  void Deliver();

  Keyspace& keyspace_;
  std::deque<SnapshotSink*> waiting_;
  SnapshotSink* sink_ = nullptr;
  std::optional<Snapshot> snapshot_;
};

}  // namespace ringcache
