// The promise is that an acknowledged write survives as long as one in-sync copy of its shard does. This follows the
// faults and the stored maps, and knows where the faults have gone beyond what is promised.
#pragma once

#include <bitset>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "tests/simulation/cluster/map_feed.h"

namespace ringcache::simulation {

class ExcusedLosses {
 public:
  explicit ExcusedLosses(const MapFeed& stored) : stored_(stored) {}

  // Whether the slot's shard has at some time had no intact in-sync copy.
  bool Covers(SlotId slot) const { return slots_[slot]; }
  bool CoversAny() const { return slots_.any(); }

  // Whether reads of the slot may have shown a write that was then lost. A node whose log has failed goes on serving
  // reads, also of the unacknowledged writes that it could not log. They are lost if it ends and no other copy has
  // them.
  bool CoversDirtyReads(SlotId slot) const { return dirty_slots_[slot]; }

  // How often a shard had resumed from a restarted process by then. Such a process has no predecessor to take the
  // shard's clock from, so it uses its machine's, and keys may expire early by the difference.
  size_t ResumptionsBefore(Duration time) const;

  // Whether the promise would still hold if the node lost its data now.
  bool CanSpare(const std::string& node) const;

  // A fault may have destroyed writes that this process had acknowledged.
  void OnDataLost(uint64_t incarnation);
  void OnEndAfterDiskFailure(uint64_t incarnation);
  void OnMapChanged();

 private:
  bool HasIntactCopy(const Shard& shard, const std::string& other_than) const;

  const MapFeed& stored_;
  MapPointer previous_;
  std::set<uint64_t> damaged_;
  std::set<uint64_t> with_unlogged_writes_;
  std::bitset<kSlotCount> slots_;
  std::bitset<kSlotCount> dirty_slots_;
  std::vector<Duration> resumptions_;
};

}  // namespace ringcache::simulation
