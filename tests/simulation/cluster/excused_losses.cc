#include "tests/simulation/cluster/excused_losses.h"

#include <algorithm>
#include <utility>

#include "common/base/log.h"

namespace ringcache::simulation {

size_t ExcusedLosses::ResumptionsBefore(Duration time) const {
  return std::ranges::lower_bound(resumptions_, time) - resumptions_.begin();
}

bool ExcusedLosses::CanSpare(const std::string& node) const {
  const Shard* const shard = stored_.latest()->ShardOf(node);
  return shard == nullptr || HasIntactCopy(*shard, node);
}

void ExcusedLosses::OnDataLost(uint64_t incarnation) {
  damaged_.insert(incarnation);
  OnMapChanged();
}

void ExcusedLosses::OnEndAfterDiskFailure(uint64_t incarnation) {
  with_unlogged_writes_.insert(incarnation);
  OnMapChanged();
}

void ExcusedLosses::OnMapChanged() {
  const ClusterMap& map = *stored_.latest();
  const MapPointer before = std::exchange(previous_, stored_.latest());
  for (const Shard& shard : map.shards) {
    const Shard* const old = before ? before->FindShard(shard.id) : nullptr;
    if (old != nullptr && old->term != 0 && old->term != shard.term &&
        std::ranges::find_first_of(old->in_sync, shard.in_sync) == old->in_sync.end()) {
      resumptions_.push_back(Now());
    }
    const auto has_all_it_showed = [&](const Copy& copy) {
      return !damaged_.contains(copy.incarnation) && !with_unlogged_writes_.contains(copy.incarnation);
    };
    if (shard.in_sync.empty() || std::ranges::any_of(shard.in_sync, has_all_it_showed)) continue;
    std::bitset<kSlotCount> owned;
    for (SlotId slot = 0; slot < kSlotCount; ++slot) owned[slot] = map.owners[slot] == shard.id;
    dirty_slots_ |= owned;
    if (HasIntactCopy(shard, {})) continue;
    log::Info("no in-sync copy of shard {} is intact, so its keys may be lost", shard.id);
    slots_ |= owned;
  }
}

bool ExcusedLosses::HasIntactCopy(const Shard& shard, const std::string& other_than) const {
  return std::ranges::any_of(
      shard.in_sync, [&](const Copy& copy) { return copy.node != other_than && !damaged_.contains(copy.incarnation); });
}

}  // namespace ringcache::simulation
