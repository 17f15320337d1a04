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

void ExcusedLosses::OnMapChanged() {
  const ClusterMap& map = *stored_.latest();
  const MapPointer before = std::exchange(previous_, stored_.latest());
  for (const Shard& shard : map.shards) {
    const Shard* const old = before ? before->FindShard(shard.id) : nullptr;
    if (old != nullptr && old->term != 0 && old->term != shard.term &&
        std::ranges::find_first_of(old->in_sync, shard.in_sync) == old->in_sync.end()) {
      resumptions_.push_back(Now());
    }
    if (shard.in_sync.empty() || HasIntactCopy(shard, {})) continue;
    log::Info("no in-sync copy of shard {} is intact, so its keys may be lost", shard.id);
    for (SlotId slot = 0; slot < kSlotCount; ++slot) slots_[slot] = slots_[slot] || map.owners[slot] == shard.id;
  }
}

bool ExcusedLosses::HasIntactCopy(const Shard& shard, const std::string& other_than) const {
  return std::ranges::any_of(
      shard.in_sync, [&](const Copy& copy) { return copy.node != other_than && !damaged_.contains(copy.incarnation); });
}

}  // namespace ringcache::simulation
