// The map as the value of its key in etcd. etcd holds its last several thousand writes in memory, and refuses a
// request of over 1.5 MiB, so all but a small map are compressed.
#pragma once

#include <cstddef>
#include <string>

#include "common/cluster/cluster_map.h"

namespace ringcache {

// A map may grow up to this. The rest of a request is left for what failovers and moves add.
inline constexpr size_t kMaxEtcdValueBytes = 1 << 20;

std::string ToEtcdValue(const ClusterMap& map);

// Throws if the value is damaged or of a newer format.
ClusterMap FromEtcdValue(const std::string& value);

// Throws if `next` adds a node, a shard or a setting, and its value is then over the limit. Failovers, moves, restarts
// and removals must go on in a cluster that is full.
void RefuseIfFull(const ClusterMap& present, size_t present_bytes, const ClusterMap& next, size_t next_bytes);

}  // namespace ringcache
