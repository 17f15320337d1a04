// The cluster map as plain values: who is in the cluster, and who serves which slot. Every change makes a new map
// with the next epoch. Threads share a map only as a pointer to const.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/address.h"
#include "common/cluster/feature_level.h"
#include "common/cluster/ring.h"
#include "common/cluster/settings.h"

namespace ringcache {

// A router or a node, as it last registered.
struct Member {
  std::string id;            // lasts as long as the member's directory
  uint64_t incarnation = 0;  // new at each start of the process
  Address address;           // a router's for clients, a node's for links
  Address admin_address;     // gRPC
  std::string zone;
  int32_t pid = 0;
  SettingTexts options;   // the settings that it was started with
  std::string host;       // like the zone, a label for what fails together
  bool draining = false;  // the operator wants this node out of every shard; it outlasts a restart
  FeatureLevel feature_level = kFirstFeatureLevel;  // the highest that its version has

  bool operator==(const Member&) const = default;
};

// One process of a node. A node that restarts gets a new incarnation, and so counts as another copy.
struct Copy {
  std::string node;
  uint64_t incarnation = 0;

  bool operator==(const Copy&) const = default;
};

struct Shard {
  ShardId id = kNoShard;
  uint32_t weight = 1;
  uint64_t term = 0;    // the epoch in which this process became the primary
  std::string primary;  // a node's id; empty until the first one joins

  std::vector<std::string> replicas;  // the nodes that should follow the primary, in sync or not
  std::vector<Copy> in_sync;          // the primary, and the replicas that have every acknowledged write
  uint64_t revision = 0;              // rises with each answer to a proposal, and whenever a replica is taken out
  std::string successor;              // an in-sync replica that the primary is to hand over to
  uint64_t successor_since = 0;       // the epoch that named it

  uint64_t first_term = 0;  // where its history begins: a primary whose log ends earlier drops its data
  bool retiring = false;    // it is removed once its slots have moved away

  bool operator==(const Shard&) const = default;
};

// A batch of slots on its way to another shard. A new term of either shard ends it.
struct SlotMove {
  uint64_t id = 0;  // never used again in this cluster
  ShardId from = kNoShard;
  ShardId to = kNoShard;
  std::vector<SlotRange> slots;  // ascending
  bool may_seal = false;         // set once the source is ready, which shows that the store takes writes

  bool operator==(const SlotMove&) const = default;
};

// What the operator asked for.
struct Shape {
  uint32_t shards = 0;
  uint32_t replicas = 0;

  bool operator==(const Shape&) const = default;
};

struct ClusterMap {
  std::string cluster_id;
  uint64_t epoch = 0;
  uint64_t hash_seed = 0;
  Shape shape;
  std::vector<Member> routers;
  std::vector<Member> nodes;
  std::vector<Shard> shards;
  std::vector<ShardId> owners;                      // by slot
  std::vector<ShardId> goal;                        // by slot: who should own it. Slots move for no other reason.
  std::vector<SlotMove> moves;                      // at most one from each shard
  uint64_t move_rate = 0;                           // bytes a second for each move; 0 for no limit
  SettingTexts settings;                            // from CONFIG SET; these win over the members' options
  FeatureLevel feature_level = kFirstFeatureLevel;  // what is switched on; it never falls

  bool operator==(const ClusterMap&) const = default;

  // Each is null if there is none.
  const Member* FindNode(std::string_view id) const;
  const Shard* FindShard(ShardId id) const;
  const Shard* ShardOf(std::string_view node_id) const;  // as its primary or as a replica

  // The process that serves the shard. Null also if its node has restarted and has not been promoted again.
  const Member* PrimaryOf(const Shard& shard) const;

  // Whether the node's present process has all that the shard has acknowledged.
  bool IsInSync(const Shard& shard, std::string_view node_id) const;

  // The slots that are not yet at their goal, by source and target. These have no ids.
  std::vector<SlotMove> PendingMoves() const;

  // The shard's slots in ascending runs, among those below `end`.
  std::vector<SlotRange> SlotsOf(ShardId shard, SlotId end = kSlotCount) const;
};

using MapPointer = std::shared_ptr<const ClusterMap>;

// `slot` must be greater than all those in `ranges`.
void AppendSlot(std::vector<SlotRange>& ranges, SlotId slot);
size_t CountSlots(const std::vector<SlotRange>& ranges);

}  // namespace ringcache
