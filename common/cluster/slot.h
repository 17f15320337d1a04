// Slots: the unit of placement and atomicity. A cluster's database 0 is spread over the first 16384 by key, as in
// Redis Cluster. Each pinned database is one further slot.
#pragma once

#include <cstdint>
#include <string_view>

namespace ringcache {

using SlotId = uint16_t;

inline constexpr int kDatabaseCount = 16;
inline constexpr SlotId kShardedSlots = 16384;
inline constexpr SlotId kSlotCount = kShardedSlots + kDatabaseCount;

// Stands for sharded database 0 as a whole: each key is in the slot that it hashes to.
inline constexpr SlotId kManySlots = UINT16_MAX;

// Only a standalone node pins database 0.
constexpr SlotId PinnedSlot(int database) { return static_cast<SlotId>(kShardedSlots + database); }

// A cluster never pins database 0, so that slot is free. Its owner keeps the function libraries.
inline constexpr SlotId kFunctionsSlot = PinnedSlot(0);

constexpr bool IsPinned(SlotId slot) { return slot >= kShardedSlots && slot < kSlotCount; }
constexpr int DatabaseOf(SlotId slot) { return IsPinned(slot) ? slot - kShardedSlots : 0; }

// What is between the first "{" and the next "}". Empty if the key has no hash tag.
std::string_view HashTag(std::string_view key);

// CRC16 of the key, or of its {hash tag}, modulo 16384.
SlotId KeySlot(std::string_view key);

// The slots from begin up to, but not including, end.
struct SlotRange {
  SlotId begin;
  SlotId end;

  static constexpr SlotRange Of(SlotId slot) { return {slot, static_cast<SlotId>(slot + 1)}; }
  constexpr bool Contains(SlotId slot) const { return slot >= begin && slot < end; }
  bool operator==(const SlotRange&) const = default;
};

// A place in a SCAN: a slot, and a position in the hash order of its keys. It does not depend on table sizes or on
// which node has the slot. As a number it is below 2^53, so clients that keep it in a double lose nothing.
struct ScanCursor {
  static constexpr int kPositionBits = 38;

  uint64_t slot = 0;  // always 0 in a pinned database
  uint64_t position = 0;

  static constexpr ScanCursor FromNumber(uint64_t number) {
    return {number >> kPositionBits, number & ((uint64_t{1} << kPositionBits) - 1)};
  }
  constexpr uint64_t ToNumber() const { return slot << kPositionBits | position; }
};

}  // namespace ringcache
