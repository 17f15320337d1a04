// What a node is to its shard, as the map says: the primary, a replica, or a spare.
#pragma once

#include "node/replication/follower.h"
#include "node/replication/primary.h"

namespace ringcache {

class ShardRole {
 public:
  // `changed` is called when Describe has news, or the primary has stopped.
  ShardRole(CommitPipeline& pipeline, ShardClock& clock, Copy self, std::function<void()> changed);

  // Not while a script is suspended.
  void Follow(const MapPointer& map, bool asynchronous);

  // The part of Follow that cannot wait for a script to end: while a lost replica is waited for, no reply leaves, and
  // no SCRIPT KILL could come in.
  void FollowInSyncSet(const ClusterMap& map);

  // Whether it is a primary, and still is in that map, in the same term.
  bool KeepsItsTerm(const ClusterMap& map) const;

  // A call from another node.
  void Accept(std::string_view hello, OwnedStream stream);

  // Null unless it is one.
  Primary* primary() const { return primary_.get(); }

  void Describe(NodeState& state) const;

 private:
  void Replicate(const ClusterMap& map, const Shard& shard);

  CommitPipeline& pipeline_;
  ShardClock& clock_;
  Copy self_;
  std::function<void()> changed_;
  std::string cluster_id_;
  Instant lease_ends_;
  std::optional<ShardId> shard_;  // nothing before the first map
  std::unique_ptr<Primary> primary_;
  std::unique_ptr<Follower> follower_;
};

}  // namespace ringcache
