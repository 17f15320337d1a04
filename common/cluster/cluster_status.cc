#include "common/cluster/cluster_status.h"

#include "common/cluster/node_faults.h"

namespace ringcache {

bool SameButForStats(NodeState a, NodeState b) {
  for (NodeState* state : {&a, &b}) {
    state->keys = state->used_memory = state->maxmemory = state->moved_keys = state->moved_bytes = 0;
    state->position = {};
  }
  return a == b;
}

bool ClusterStatus::Serves(const Shard& shard) const {
  const auto state = nodes.find(shard.primary);
  return state != nodes.end() && state->second.epoch >= shard.term && map.PrimaryOf(shard) != nullptr;
}

size_t ClusterStatus::CopiesInSync(const Shard& shard) const {
  return std::ranges::count_if(shard.in_sync, [&](const Copy& copy) {
    const auto state = nodes.find(copy.node);
    return state != nodes.end() && state->second.incarnation == copy.incarnation;
  });
}

bool ClusterStatus::AwaitsFirstNode(const Shard& shard) const {
  return shard.primary.empty() && std::ranges::find(map.owners, shard.id) == map.owners.end();
}

bool ClusterStatus::has_all_copies() const {
  return std::ranges::all_of(map.shards, [&](const Shard& shard) { return HasAllCopies(shard); });
}

bool ClusterStatus::healthy() const {
  const auto is_sound = [&](const Shard& shard) { return HasAllCopies(shard) || AwaitsFirstNode(shard); };
  const auto harms_a_shard = [&](const auto& node) {
    return !FaultsOf(node.second).empty() && map.ShardOf(node.first) != nullptr;
  };
  return store_fault.empty() && std::ranges::all_of(map.shards, is_sound) && std::ranges::none_of(nodes, harms_a_shard);
}

bool ClusterStatus::settled() const {
  const auto in_shape = [&](const Shard& shard) {
    return !shard.retiring && shard.successor.empty() && shard.replicas.size() == map.shape.replicas;
  };
  const auto being_drained = [&](const Member& node) { return node.draining && map.ShardOf(node.id) != nullptr; };
  return has_all_copies() && map.owners == map.goal && std::ranges::all_of(map.shards, in_shape) &&
         std::ranges::none_of(map.nodes, being_drained);
}

size_t ClusterStatus::MissingNodes() const {
  const size_t wanted = size_t{map.shape.shards} * (map.shape.replicas + 1);
  const size_t usable =
      std::ranges::count_if(map.nodes, [&](const Member& node) { return !node.draining && nodes.contains(node.id); });
  return wanted - std::min(wanted, usable);
}

}  // namespace ringcache
