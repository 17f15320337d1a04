// All the keys of a node, by slot. For the engine's thread.
//
// Every change to a key passes through BeginChange and EndChange, whether a command, expiry or eviction makes it, and
// every change to a whole slot through Flush or Swap. Those tell the observer, the recorder and the snapshot hook.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "common/cluster/slot.h"
#include "node/store/change.h"
#include "node/store/layers.h"
#include "node/store/reaper.h"
#include "node/store/slot_data.h"
#include "node/store/usage_meter.h"

namespace ringcache {

struct KeyspaceCounters {
  uint64_t hits = 0;
  uint64_t misses = 0;
  uint64_t changes = 0;
  uint64_t expired = 0;
  uint64_t evicted = 0;
};

struct DatabaseTotals {
  uint64_t keys = 0;
  Census census;
};

class Keyspace {
 public:
  enum class Cause : uint8_t { kExpired, kEvicted };

  Keyspace() : slots_(kTableCount) { served_.set(); }
  ~Keyspace();

  // Time stands still between calls of set_now, so a command sees one instant.
  UnixMillis now() const { return now_; }
  void set_now(UnixMillis now) {
    now_ = now;
    usage_.set_now(now);
  }

  // Each may be null. The first two return the one before.
  KeyspaceObserver* set_observer(KeyspaceObserver* observer) { return std::exchange(observer_, observer); }
  Recorder* set_recorder(Recorder* recorder) { return std::exchange(recorder_, recorder); }
  void set_snapshot_hook(SnapshotHook* snapshot_hook) { snapshot_hook_ = snapshot_hook; }
  SnapshotHook* snapshot_hook() const { return snapshot_hook_; }
  Recorder* recorder() const { return recorder_; }

  // Around a handler of node/commands. The second returns whether it changed anything itself.
  void BeginCommand() { command_ = CommandState::kRunning; }
  bool EndCommand() { return std::exchange(command_, CommandState::kNone) == CommandState::kChanged; }

  // New entries get their table's mark. Flipping it makes all that are there due to the snapshot hook.
  bool mark(SlotId table) const { return marks_[table]; }
  void FlipMark(SlotId table) { marks_.flip(table); }

  // A script's writes count as conditional: they protect the keys that they create, and take no protection away.
  bool in_script() const { return in_script_; }
  void set_in_script(bool in_script) { in_script_ = in_script; }

  // Only in a slot that it serves does a node expire or evict keys on its own. The others are copies.
  bool Serves(SlotId table) const { return served_[SlotOfTable(table)]; }
  const SlotSet& served() const { return served_; }
  void set_served(const SlotSet& slots) { served_ = slots; }

  KeyTable& keys(SlotId slot) { return slots_[slot].keys; }
  const Census& census(SlotId slot) const { return slots_[slot].census; }
  const DatabaseTotals& totals(int database) const { return totals_[database]; }
  DatabaseTotals GrandTotals() const;
  bool AnyHiddenExpires() const {
    return totals_[kLeaseTotals].census.expiring + totals_[kLeaseTotals + 1].census.expiring != 0;
  }
  Reaper& reaper() { return reaper_; }
  UsageMeter& usage() { return usage_; }
  Random& random() { return random_; }
  KeyspaceCounters& counters() { return counters_; }

  // Null if there is no such key. One that has expired is removed.
  Entry* Find(SlotId slot, std::string_view key, uint64_t hash) {
    Entry* const entry = keys(slot).Find(key, hash);
    if (entry == nullptr || !entry->ExpiredAt(now_)) [[likely]]
      return entry;
    Drop(slot, entry, hash, Cause::kExpired);
    return nullptr;
  }

  // Around the changes that one guard makes to one key.
  void BeginChange(const Cell& cell, Change& change);
  void EndChange(Cell& cell, const Change& change);

  void CountMiss(SlotId slot, std::string_view key) {
    ++counters_.misses;
    if (observer_ != nullptr && !IsHidden(slot)) observer_->OnMiss(slot, key);
  }

  // Removes a key that no client asked to remove.
  void Drop(SlotId slot, Entry* entry, uint64_t hash, Cause cause);

  // Every change to a key does this. So must a command that would have removed the key if it had been there.
  void EndLease(const Cell& key) {
    if (totals_[kLeaseTotals].keys != 0) [[unlikely]]
      RemoveLease(key);
  }

  void Flush(std::span<const SlotRange> slots);
  void Swap(SlotId first, SlotId second);

  // Tells no observer.
  void FlushTable(SlotId table);

 private:
  enum class CommandState : uint8_t { kNone, kRunning, kChanged };

  static constexpr int kLeaseTotals = kDatabaseCount;
  static constexpr int TotalsOf(SlotId table) {
    return IsHidden(table) ? kLeaseTotals + table / kSlotCount - 1 : DatabaseOf(table);
  }

  void RemoveLease(const Cell& key);
  void Count(SlotId slot, const Entry& entry, int sign);
  void CountSlot(SlotId slot, int sign);

  std::vector<SlotData> slots_;
  std::array<DatabaseTotals, kDatabaseCount + 2> totals_;
  SlotSet served_;
  std::bitset<kTableCount> marks_;
  Reaper reaper_;
  UsageMeter usage_;
  Random random_{SecureRandom()};
  KeyspaceCounters counters_;
  std::string dropped_key_;
  KeyspaceObserver* observer_ = nullptr;
  Recorder* recorder_ = nullptr;
  SnapshotHook* snapshot_hook_ = nullptr;
  UnixMillis now_ = 0;
  CommandState command_ = CommandState::kNone;
  bool in_script_ = false;
};

}  // namespace ringcache
