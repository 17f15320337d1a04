// What a node is to its shard, as the map says: the primary, a replica, or a spare.
#pragma once

#include "node/replication/follower.h"
#include "node/replication/primary.h"

namespace ringcache {

class ShardRole {
 public:
  // `changed` is called when the result of Describe changes, or the primary has stopped.
  ShardRole(CommitPipeline& pipeline, ShardClock& clock, Copy self, std::function<void()> changed);

  // Do not call while a script is suspended.
  void Follow(const MapPointer& map, bool asynchronous);

  // The part of Follow that must run even during a script. While the primary waits for a lost replica no reply leaves,
  // so a client could never get as far as SCRIPT KILL.
  void FollowInSyncSet(const ClusterMap& map);

  // Whether it is a primary, and still is in that map, in the same term.
  bool KeepsItsTerm(const ClusterMap& map) const;

  // Takes a connection from a replica, or from the source of a move.
  void Accept(std::string_view hello, OwnedStream stream);

  // Null unless this node is the primary.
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
