#include "node/replication/shard_role.h"

#include <algorithm>

#include "common/base/log.h"

namespace ringcache {

// The process before this one may have granted a read lease.
ShardRole::ShardRole(CommitPipeline& pipeline, ShardClock& clock, Copy self, std::function<void()> changed)
    : pipeline_(pipeline),
      clock_(clock),
      self_(std::move(self)),
      changed_(std::move(changed)),
      lease_ends_(SteadyNow() + kReadLease) {
  pipeline.engine().Serve({});
}

void ShardRole::Follow(const MapPointer& map, bool asynchronous) {
  const Shard* const shard = map->ShardOf(self_.node);
  const Member* const leader = shard != nullptr ? map->PrimaryOf(*shard) : nullptr;
  const bool leads = leader != nullptr && leader->id == self_.node;
  const bool follows = shard != nullptr && shard->primary != self_.node;
  // A process with no data is promoted only once no other copy can still be the primary, so it has no read lease to
  // wait out.
  if (!shard_ && pipeline_.position() == LogPosition() && !pipeline_.recovered_whole()) lease_ends_ = {};
  cluster_id_ = map->cluster_id;
  const ShardId id = shard != nullptr ? shard->id : kNoShard;
  const std::optional<ShardId> before = std::exchange(shard_, id);
  if (primary_ && (!leads || id != before || primary_->term() != shard->term)) primary_.reset();
  if (follower_ && (!follows || id != before || follower_->term() != shard->term)) follower_.reset();

  if (leads) {
    if (!primary_) {
      log::Info("node {} is the primary of shard {} in term {}", self_.node, shard->id, shard->term);
      primary_ = std::make_unique<Primary>(pipeline_, clock_, self_, lease_ends_, changed_);
    }
    primary_->Follow(map, *shard, asynchronous);
  } else if (follows && !follower_) {
    Replicate(*map, *shard);
  }
  if (follower_) follower_->set_in_sync(map->IsInSync(*shard, self_.node));
  if (id == kNoShard && before != id) {
    log::Info("node {} is a spare", self_.node);
    // A node that restarts as a spare keeps its keys, in case an operator needs them.
    if (before) pipeline_.Forget();
  }
  if (shard != nullptr && pipeline_.disk() != nullptr && std::ranges::count(shard->in_sync, self_) != 0)
    pipeline_.disk()->SetWhole(true);
}

bool ShardRole::KeepsItsTerm(const ClusterMap& map) const {
  const Shard* const shard = map.ShardOf(self_.node);
  return primary_ && shard != nullptr && shard->id == shard_ && shard->term == primary_->term();
}

void ShardRole::FollowInSyncSet(const ClusterMap& map) {
  if (KeepsItsTerm(map)) primary_->FollowInSyncSet(map, *map.ShardOf(self_.node));
}

void ShardRole::Replicate(const ClusterMap& map, const Shard& shard) {
  // Its files may be what the shard resumes from, so they must stay as they are.
  const auto listed = std::ranges::find(shard.in_sync, self_.node, &Copy::node);
  const Member* const leader = map.FindNode(shard.primary);
  if (leader == nullptr || (listed != shard.in_sync.end() && *listed != self_)) return;
  log::Info("node {} is a replica of shard {} in term {}", self_.node, shard.id, shard.term);
  follower_ =
      std::make_unique<Follower>(pipeline_, clock_, lease_ends_, leader->address,
                                 TransferHello{map.cluster_id, leader->incarnation, shard.term, self_}, changed_);
}

void ShardRole::Accept(std::string_view hello_text, OwnedStream stream) {
  const auto hello = TransferHello::Decode(hello_text);
  if (hello && primary_ && hello->cluster_id == cluster_id_ && hello->incarnation == self_.incarnation)
    primary_->Accept(*hello, std::move(stream));
}

void ShardRole::Describe(NodeState& state) const {
  state.position = pipeline_.position();
  state.log_whole = pipeline_.recovered_whole();
  if (follower_ && follower_->lost()) state.lost_term = follower_->term();
  state.diverged = follower_ && follower_->diverged();
  if (primary_) primary_->Describe(state);
}

}  // namespace ringcache
