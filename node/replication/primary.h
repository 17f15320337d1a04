// A node as the primary of a shard, for one term: which slots it serves, its replicas, and its moves.
#pragma once

#include <functional>
#include <map>

#include "node/replication/replica_set.h"
#include "node/replication/shard_clock.h"
#include "node/replication/slot_transfer.h"

namespace ringcache {

class Primary final : private CommitPipeline::Copies {
 public:
  // It serves nothing before `first_serving`, when the leases that this node granted have run out. `changed` is called
  // when Describe has news.
  Primary(CommitPipeline& pipeline, ShardClock& clock, Copy self, Instant first_serving, std::function<void()> changed);

  // Replies that the copies have not confirmed are dropped.
  ~Primary() override;

  uint64_t term() const { return term_; }

  void Follow(const MapPointer& map, const Shard& shard, bool asynchronous);
  void FollowInSyncSet(const ClusterMap& map, const Shard& shard);
  void Accept(const TransferHello& hello, OwnedStream stream);

  // Stops serving, or serves again. It has stopped once no reply is held and the in-sync copies have everything.
  void Halt(bool halted);
  bool stopped() const { return stage_ == Stage::kStopped; }

  void Describe(NodeState& state) const;

 private:
  enum class Stage : uint8_t { kActive, kDraining, kSayingFarewell, kStopped };

  void Forward(const Record& record) override;
  void EndTurn(bool has_replies) override;
  uint64_t acknowledged() const override { return asynchronous_ ? UINT64_MAX : replicas_.acknowledged(); }
  size_t CountAt(uint64_t sequence) const override { return replicas_.CountAt(sequence); }

  bool serving() const { return !waiting_out_lease_ && stage_ == Stage::kActive; }
  void FollowMoves(const Shard& shard);
  void DropOrphans(const SlotSet& kept);
  void Serve();
  uint64_t PingReplicas();
  void Tick();

  CommitPipeline& pipeline_;
  ShardClock& clock_;
  Copy self_;
  std::function<void()> changed_;
  MapPointer map_;
  ShardId shard_ = kNoShard;
  uint64_t term_ = 0;
  SlotSet owned_;
  ReplicaSet replicas_;
  std::unique_ptr<OutgoingMove> outgoing_;
  std::map<uint64_t, std::unique_ptr<IncomingMove>> incoming_;
  uint64_t moved_keys_ = 0;
  uint64_t moved_bytes_ = 0;

  bool asynchronous_ = false;
  bool forwarded_ = false;    // a record, since the last ping
  uint64_t lease_asked_ = 0;  // the latest ping that asked for one
  uint64_t lease_floor_ = 0;  // acknowledgements up to here grant none
  Stage stage_ = Stage::kActive;
  uint64_t farewell_round_ = 0;
  bool waiting_out_lease_;
  Timer lease_timer_;
  Timer tick_timer_;
};

}  // namespace ringcache
