#include "router/control/map_draft.h"

#include <algorithm>

namespace ringcache {
namespace {

const NodeState kNothingHeard;

}  // namespace

bool IsInSync(const Shard& shard, const SeenNode& node) {
  for (const Copy& copy : shard.in_sync) {
    if (copy.incarnation == node.member->incarnation && copy.node == node.id()) return true;
  }
  return false;
}

bool IsListedInSync(const Shard& shard, std::string_view node_id) {
  return std::ranges::find(shard.in_sync, node_id, &Copy::node) != shard.in_sync.end();
}

MapDraft::MapDraft(ClusterMap present, const Observations& observations) : map(std::move(present)) {
  nodes_.reserve(map.nodes.size());
  for (const Member& member : map.nodes) {
    const auto seen = observations.find(member.id);
    const bool known = seen != observations.end() && seen->second.state.incarnation == member.incarnation;
    nodes_.push_back(
        {&member, known ? seen->second.health : Health::kUnknown, known ? &seen->second.state : &kNothingHeard});
  }
  std::sort(nodes_.begin(), nodes_.end(), [](const SeenNode& a, const SeenNode& b) { return a.id() < b.id(); });
}

const SeenNode& MapDraft::node(std::string_view id) const {
  return *std::partition_point(nodes_.data(), nodes_.data() + nodes_.size(),
                               [&](const SeenNode& seen) { return id.compare(seen.id()) > 0; });
}

const SeenNode* MapDraft::LivePrimary(const Shard& shard) const {
  if (shard.primary.empty()) return nullptr;
  const SeenNode& primary = node(shard.primary);
  return primary.alive() && IsInSync(shard, primary) ? &primary : nullptr;
}

const SeenNode* MapDraft::ServingPrimary(const Shard& shard) const {
  const SeenNode* const primary = LivePrimary(shard);
  return primary != nullptr && primary->state->epoch >= shard.term ? primary : nullptr;
}

const SeenNode* MapDraft::ChooseSuccessor(const Shard& shard) const {
  const SeenNode* best = nullptr;
  for (const std::string& id : shard.replicas) {
    const SeenNode& replica = node(id);
    if (replica.sound() && IsInSync(shard, replica) && (best == nullptr || best->member->draining)) best = &replica;
  }
  return best;
}

std::vector<const SeenNode*> MapDraft::Spares() const {
  std::vector<uint8_t> placed(nodes_.size());
  for (const Shard& shard : map.shards) {
    if (!shard.primary.empty()) placed[&node(shard.primary) - nodes_.data()] = 1;
    for (const std::string& id : shard.replicas) placed[&node(id) - nodes_.data()] = 1;
  }
  std::vector<const SeenNode*> spares;
  for (size_t i = 0; i < nodes_.size(); ++i) {
    if (placed[i] == 0 && nodes_[i].employable()) spares.push_back(&nodes_[i]);
  }
  // In the order in which they joined.
  std::ranges::sort(spares, {}, &SeenNode::member);
  return spares;
}

void MapDraft::Promote(Shard& shard, const SeenNode& node) {
  if (!shard.primary.empty()) shard.replicas.push_back(shard.primary);
  std::erase(shard.replicas, node.id());
  shard.primary = node.id();
  shard.term = next_epoch();
  shard.in_sync = {node.copy()};
  ++shard.revision;
  EndHandover(shard);
  for (const SlotMove& move : std::vector(map.moves)) {
    if (move.from == shard.id || move.to == shard.id) AbortMove(move.id, "one of them has a new primary");
  }
}

void MapDraft::BeginHandover(Shard& shard, const SeenNode& successor, std::string_view cause) {
  shard.successor = successor.id();
  shard.successor_since = next_epoch();
  Say("shard {}: node {} is to hand over to node {}, because {}", shard.id, shard.primary, successor.id(), cause);
}

void EndHandover(Shard& shard) {
  shard.successor.clear();
  shard.successor_since = 0;
}

// Raising the revision voids any earlier proposal, which could otherwise put the node back.
void MapDraft::DropFromSync(Shard& shard, const std::string& node_id) {
  std::erase_if(shard.in_sync, [&](const Copy& copy) { return copy.node == node_id; });
  ++shard.revision;
  if (shard.successor != node_id) return;
  EndHandover(shard);
  Say("shard {}: the handover is off, because node {} is no longer in sync", shard.id, node_id);
}

void MapDraft::RemoveReplica(Shard& shard, const std::string& node_id) {
  DropFromSync(shard, node_id);
  std::erase(shard.replicas, node_id);
}

void MapDraft::AbortMove(uint64_t id, std::string_view cause) {
  const auto move = std::ranges::find(map.moves, id, &SlotMove::id);
  Say("the move of {} slots from shard {} to shard {} is off, because {}", CountSlots(move->slots), move->from,
      move->to, cause);
  map.moves.erase(move);
}

}  // namespace ringcache
