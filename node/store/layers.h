// Behind the keys of each slot are two more tables, which clients never see. They hold ordinary entries that expire,
// are journaled and move with their slot, and are never evicted. Each is addressed as a slot of its own.
#pragma once

#include <bitset>
#include <span>

#include "common/cluster/slot.h"

namespace ringcache {

inline constexpr SlotId kTableCount = 3 * kSlotCount;

// A lease has the name of a key, and ends when that key is written, deleted or flushed.
constexpr SlotId LeasesOf(SlotId slot) { return slot + kSlotCount; }

// Internal keys outlast a flush. The first byte of a name says what kind of key it is.
constexpr SlotId InternalKeysOf(SlotId slot) { return slot + 2 * kSlotCount; }

// The slot of the function libraries has no keys, and so no leases. That table holds the values that other shards have
// lent to one command, while it runs. Its changes are never journaled.
inline constexpr SlotId kLentTable = LeasesOf(kFunctionsSlot);

constexpr bool IsHidden(SlotId table) { return table >= kSlotCount; }
constexpr SlotId SlotOfTable(SlotId table) { return table % kSlotCount; }

using SlotSet = std::bitset<kSlotCount>;

inline SlotSet ToSlotSet(std::span<const SlotRange> ranges) {
  SlotSet slots;
  for (const SlotRange& range : ranges) {
    for (SlotId slot = range.begin; slot < range.end; ++slot) slots.set(slot);
  }
  return slots;
}

}  // namespace ringcache
