#include "router/routing/links.h"

#include <algorithm>
#include <ranges>

namespace ringcache {

bool Links::Follow(const MapPointer& map) {
  if (placement_) DropDeposed(*map);
  bool changed = placement_ && placement_->map->owners != map->owners;
  placement_ = std::make_unique<Placement>(map);
  owners_ = map->owners.data();
  context_.hello.cluster_id = map->cluster_id;

  std::map<std::string_view, Peer*> gone;
  ForEach([&](Peer& peer) { gone[peer.node().id] = &peer; });
  std::map<std::string_view, Peer*> present;
  for (const Member& node : map->nodes) {
    const auto old = gone.find(node.id);
    const bool same = old != gone.end() && old->second->node().incarnation == node.incarnation &&
                      old->second->node().address == node.address;
    present[node.id] = same ? gone.extract(old).mapped() : &Add(node);
  }

  std::vector<ShardState> shards(std::max(shards_.size(), placement_->holdings.back().shard + size_t{1}));
  for (const Shard& shard : map->shards) {
    if (shard.id >= shards.size()) shards.resize(shard.id + size_t{1});
    ShardState& state = shards[shard.id];
    if (shard.id < shards_.size()) state = shards_[shard.id];
    Peer* const primary = map->PrimaryOf(shard) != nullptr ? present[shard.primary] : nullptr;
    changed |= std::exchange(state.primary, primary) != primary;
    if (primary != nullptr) primary->shard = shard.id;
    state.handing_over = !shard.successor.empty();
    Reconsider(state);
  }
  shards_ = std::move(shards);
  FindFirstUp();

  for (Peer* const peer : gone | std::views::values) {
    peer->Fail("it has left the map, or restarted");
    peers_[peer->index].reset();
  }
  ForEach([](Peer& peer) { peer.ConnectNow(); });
  return changed;
}

void Links::SetWindow(uint32_t bytes) {
  window_ = bytes;
  ForEach([&](Peer& peer) {
    if (peer.connected()) peer.Send({}, link::Window{bytes});
  });
}

Peer& Links::Add(const Member& node) {
  const auto index =
      static_cast<uint32_t>(std::ranges::find(peers_, nullptr, &std::unique_ptr<Peer>::get) - peers_.begin());
  if (index == peers_.size()) peers_.emplace_back();
  peers_[index] = std::make_unique<Peer>(context_, node, index);
  return *peers_[index];
}

// Closes the links to primaries that a failover has replaced, since such a node may be silent or hold its replies
// forever. A primary that has handed over sends kGoodbye itself, which leaves no request in doubt.
void Links::DropDeposed(const ClusterMap& next) const {
  for (const Shard& old : map().shards) {
    Peer* const primary = PrimaryOf(old.id);
    const Shard* const shard = next.FindShard(old.id);
    if (primary == nullptr || shard == nullptr || shard->term == old.term || shard->primary == old.successor) continue;
    if (std::ranges::count(shard->in_sync, Copy{primary->node().id, primary->node().incarnation}) == 0)
      primary->FailSoon("another node has taken over its shard");
  }
}

void Links::Reconsider(const Peer& peer) {
  if (PrimaryOf(peer.shard) != &peer) return;
  Reconsider(shards_[peer.shard]);
  FindFirstUp();
}

void Links::Reconsider(ShardState& shard) {
  const bool up = shard.primary != nullptr && shard.primary->welcomed() && !shard.handing_over;
  if (!up && shard.serving != nullptr) shard.down_since = SteadyNow();
  shard.serving = up ? shard.primary : nullptr;
}

void Links::FindFirstUp() {
  const auto& holdings = placement_->holdings;
  const auto up =
      std::ranges::find_if(holdings, [&](const auto& holding) { return Serving(holding.shard) != nullptr; });
  first_up_ = (up != holdings.end() ? *up : holdings.front()).shard;
}

}  // namespace ringcache
