// A place in a shard's history. One process writes all the records of a term, so equal positions mean equal data.
#pragma once

#include <compare>
#include <cstdint>

namespace ringcache {

struct LogPosition {
  // Includes the shard's id. Two shards can begin a term in the same epoch, and their logs must not look alike.
  static constexpr uint64_t TermOf(uint16_t shard, uint64_t term) { return term << 16 | shard; }

  uint64_t term = 0;      // by TermOf; 0 on a standalone node
  uint64_t sequence = 0;  // counts records, across terms

  // NOLINTNEXTLINE(modernize-use-nullptr): the 0 is the compiler's own
  auto operator<=>(const LogPosition&) const = default;
};

}  // namespace ringcache
