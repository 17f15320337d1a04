// One event loop's links to all the nodes of the map, and which of them takes each shard's requests right now.
// Replicas and spares have links too, so that they know every subscription by the time that they serve.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "common/commands/slot_need.h"
#include "common/session/connection/reply_queue.h"
#include "router/routing/node_link.h"
#include "router/routing/placement.h"

namespace ringcache {

// A link, and what the router keeps about its present connection.
struct Peer final : NodeLink {
  Peer(Context& context, Member node, uint32_t place) : NodeLink(context, std::move(node)), index(place) {}

  const uint32_t index;      // small, and used again once its node has left the map
  ShardId shard = kNoShard;  // the latest whose primary it has been

  uint64_t library_version = 0;  // that the node was last told
  uint64_t mark = 0;             // the latest link::Mark
};

class Links {
 public:
  explicit Links(NodeLink::Context context) : context_(std::move(context)) {}

  // The handshake that new connections will send.
  uint64_t origin() const { return context_.hello.origin; }
  link::Hello& hello() { return context_.hello; }

  // The window is how many reply bytes a node may send for one client without credit. Credit is sent once credit_step
  // bytes have arrived.
  uint32_t window() const { return window_; }
  uint32_t credit_step() const { return window_ / 4; }
  void SetWindow(uint32_t bytes);

  // Returns whether any slot has another owner or primary than before.
  bool Follow(const MapPointer& map);

  // After a link has been welcomed or lost.
  void Reconsider(const Peer& peer);

  const Placement& placement() const { return *placement_; }
  const ClusterMap& map() const { return *placement_->map; }

  // A request that needs no slot goes to the first shard that is up, so that such requests of one client stay in order.
  ShardId ShardFor(SlotNeed slot) const { return slot ? owners_[*slot] : first_up_; }

  // Null while the shard's requests must wait.
  Peer* Serving(ShardId shard) const { return shards_[shard].serving; }

  // The shard's primary, whether or not it can be reached. Null if the map names none.
  Peer* PrimaryOf(ShardId shard) const { return shard < shards_.size() ? shards_[shard].primary : nullptr; }

  // Valid only while Serving(shard) is null.
  Instant DownSince(ShardId shard) const { return shards_[shard].down_since; }

  // Null if that node has left the map.
  Peer* Find(uint32_t index) const { return peers_[index].get(); }

  template <class Visit>
  void ForEach(Visit visit) const {
    for (const auto& peer : peers_) {
      if (peer) visit(*peer);
    }
  }

 private:
  struct ShardState {
    Peer* serving = nullptr;
    Peer* primary = nullptr;
    bool handing_over = false;
    Instant down_since = SteadyNow();
  };

  Peer& Add(const Member& node);
  void DropDeposed(const ClusterMap& next) const;
  static void Reconsider(ShardState& shard);
  void FindFirstUp();

  NodeLink::Context context_;
  std::unique_ptr<const Placement> placement_;
  const ShardId* owners_ = nullptr;           // the map's
  std::vector<std::unique_ptr<Peer>> peers_;  // by index
  std::vector<ShardState> shards_;            // by id
  ShardId first_up_ = kNoShard;
  uint32_t window_ = link::Window::kWide;
};

}  // namespace ringcache
