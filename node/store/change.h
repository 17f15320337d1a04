// What one guard did to one key, and who wants to know.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "common/cluster/slot.h"
#include "node/store/slot_data.h"

namespace ringcache {

enum class Event : uint8_t {
  kOfCommand,  // whichever is named after the command that is running
#define EVENT(id, ...) id,
#include "node/store/events.def"
#undef EVENT
  kNone,  // a change that clients are not told about
};
static_assert(static_cast<int>(Event::kNone) < 64);

class Events {
 public:
  void Add(Event event) { bits_ |= uint64_t{1} << static_cast<int>(event); }
  bool Has(Event event) const { return (bits_ >> static_cast<int>(event) & 1) != 0; }
  bool HasOnly(Event event) const { return bits_ == uint64_t{1} << static_cast<int>(event); }
  bool empty() const { return bits_ == 0; }

 private:
  uint64_t bits_ = 0;
};

struct Change {
  Events events;  // empty until the first change
  bool existed = false;
  bool was_protected = false;
  bool evictable = false;  // even if a script made it
};

class Cell;

// Called in the middle of commands, so it must not touch keys.
class KeyspaceObserver {
 public:
  virtual ~KeyspaceObserver() = default;
  virtual void OnChange(const Cell& cell, const Change& change) = 0;
  virtual void OnLeaseEnded(const Cell& key) = 0;
  virtual void OnMiss(SlotId slot, std::string_view key) = 0;

  // Every key that these slots have now is about to go, or has just come.
  virtual void OnWholesale(std::span<const SlotRange> slots) = 0;
};

// The journal, as the keyspace and handlers see it. A command that changes keys is recorded as its own words, to be
// run again at the same time on the same keys. Any other change is recorded by its result.
class Recorder {
 public:
  virtual ~Recorder() = default;
  virtual void RecordResult(const Cell& cell) = 0;
  virtual void RecordFlush(SlotId table) = 0;

  // From a handler that might do something else if it were run again: a command that does just what it did.
  virtual void Restate(SlotId slot, std::span<const std::string_view> words) = 0;
};

// Takes some tables as they were at one instant, while they go on changing.
class SnapshotHook {
 public:
  virtual ~SnapshotHook() = default;

  // The entry is about to change, and has not been taken.
  virtual void Take(SlotId table, Entry& entry) = 0;

  // It may keep the keys, and must then leave them to the reaper.
  virtual void BeforeFlush(SlotId table, KeyTable& keys) = 0;
  virtual void BeforeSwap(SlotId first, SlotId second) = 0;

  // Flushed keys, and big values whose keys have gone, stay in the heap until it has taken them.
  virtual bool keeps_garbage() const = 0;
  virtual void TakeSomeGarbage() = 0;
};

}  // namespace ringcache
