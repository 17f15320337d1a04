// Takes slots to their goal, a batch from each shard at a time.
#include <algorithm>
#include <set>

#include "router/control/decide.h"

namespace ringcache {
namespace {

constexpr size_t kBatchSlots = 1024;

// How long a shard waits for its next move, after one that did not end in a flip.
constexpr Millis kMovePause(250);

// A router that alone cannot see a party must leave the others time to finish.
constexpr Millis kPartyLimit(500);

// How long routers get to link to a target, and its replicas to catch up, before slots go to it all the same.
constexpr Millis kTargetLimit(2000);

void GiveSlots(ClusterMap& map, const SlotMove& move) {
  for (const SlotRange& range : move.slots) {
    std::fill(map.owners.begin() + range.begin, map.owners.begin() + range.end, move.to);
  }
}

// The source seals only once this is stored. So while the store refuses writes, it goes on serving the slots.
void PermitSeal(ClusterMap& map, uint64_t id) { std::ranges::find(map.moves, id, &SlotMove::id)->may_seal = true; }

// Returns whether it flipped.
bool FollowMove(MapDraft& draft, WaitTimers& timers, const SlotMove& move) {
  const Shard& from = *draft.map.FindShard(move.from);
  const Shard& to = *draft.map.FindShard(move.to);
  const SeenNode& source = draft.node(from.primary);
  const SeenNode& target = draft.node(to.primary);
  if (!IsInSync(from, source) || !IsInSync(to, target)) {
    draft.AbortMove(move.id, "one of their primaries has restarted");
  } else if (source.state->failed_move == move.id) {
    draft.AbortMove(move.id, "the source has given up");
  } else if (source.state->sealed_move == move.id && target.alive()) {
    draft.Say(MapEvent::Kind::kMoveFlipped, "{} slots have moved from shard {} to shard {}", CountSlots(move.slots),
              move.from, move.to);
    GiveSlots(draft.map, move);
    std::erase(draft.map.moves, move);
    return true;
  } else if (!from.successor.empty() || !to.successor.empty()) {
    draft.AbortMove(move.id, "one of them is being handed over");
  } else if (((source.down() && target.alive()) || (target.down() && source.alive())) &&
             timers.RanOut({WaitTimers::For::kMoveParty, move.id}, kPartyLimit)) {
    draft.AbortMove(move.id, fmt::format("node {} does not answer", source.down() ? source.id() : target.id()));
  } else if (source.state->ready_move == move.id) {
    PermitSeal(draft.map, move.id);
  }
  return false;
}

const SeenNode* PrimaryFitToMove(const MapDraft& draft, const Shard& shard) {
  const SeenNode* const primary = draft.ServingPrimary(shard);
  return primary != nullptr && !primary->state->leaving && shard.successor.empty() ? primary : nullptr;
}

bool CanTakeSlots(const MapDraft& draft, WaitTimers& timers, const Shard& shard) {
  const SeenNode* const primary = PrimaryFitToMove(draft, shard);
  if (primary == nullptr || primary->state->disk_failed) return false;
  // A router without a link would miss what the new owner publishes.
  const bool linked = std::ranges::all_of(draft.map.routers, [&](const Member& router) {
    return std::ranges::count(primary->state->linked_routers, router.id) != 0;
  });
  return (linked && shard.in_sync.size() > draft.map.shape.replicas) ||
         timers.RanOut({WaitTimers::For::kTarget, shard.term, shard.primary}, kTargetLimit);
}

// With a rate limit a batch takes about a second, so that cancelling or aborting it wastes no more than that.
size_t BatchSize(const ClusterMap& map, ShardId from, const NodeState& source) {
  if (map.move_rate == 0) return kBatchSlots;
  const uint64_t slot_bytes = source.used_memory / std::ranges::count(map.owners, from) + 1;
  return std::clamp<uint64_t>(map.move_rate / slot_bytes, 1, kBatchSlots);
}

// A pinned database may be of any size, and travels alone.
std::vector<SlotRange> FirstBatch(const std::vector<SlotRange>& slots, size_t size) {
  if (IsPinned(slots.front().begin)) return {SlotRange::Of(slots.front().begin)};
  std::vector<SlotRange> batch;
  for (const SlotRange& range : slots) {
    const auto end = static_cast<SlotId>(std::min<size_t>({range.end, range.begin + size, kShardedSlots}));
    if (end <= range.begin) break;
    batch.push_back({range.begin, end});
    size -= end - range.begin;
  }
  return batch;
}

// A source that mirrors waits for its target, so in a cycle of moves they could all wait for each other.
bool WouldCloseCycle(const ClusterMap& map, const SlotMove& pending) {
  ShardId shard = pending.to;
  for (size_t hops = 0; hops < map.moves.size() && shard != pending.from; ++hops) {
    const auto onward = std::ranges::find(map.moves, shard, &SlotMove::from);
    if (onward == map.moves.end()) break;
    shard = onward->to;
  }
  return shard == pending.from;
}

void PlanMoves(MapDraft& draft, WaitTimers& timers, const std::set<ShardId>& just_flipped) {
  ClusterMap& map = draft.map;
  for (const SlotMove& pending : map.PendingMoves()) {
    const Shard& from = *map.FindShard(pending.from);
    if (from.primary.empty()) {
      draft.Say("{} slots pass from shard {}, which never had a node, to shard {}", CountSlots(pending.slots), from.id,
                pending.to);
      GiveSlots(map, pending);
      continue;
    }
    if (!CanTakeSlots(draft, timers, *map.FindShard(pending.to))) continue;
    const SeenNode* const source = PrimaryFitToMove(draft, from);
    if (source == nullptr || std::ranges::count(map.moves, from.id, &SlotMove::from) != 0) continue;
    if (WouldCloseCycle(map, pending)) continue;
    if (!just_flipped.contains(from.id) && timers.SawMoveFrom(from.id, kMovePause)) continue;
    const SlotMove& move =
        map.moves.emplace_back(SlotMove{draft.next_epoch() << 16 | from.id, from.id, pending.to,
                                        FirstBatch(pending.slots, BatchSize(map, from.id, *source->state))});
    draft.Say(MapEvent::Kind::kMovePlanned, "moving {} of {} slots from shard {} to shard {}", CountSlots(move.slots),
              CountSlots(pending.slots), move.from, move.to);
  }
}

// A primary first gets to see that it has no slots, so that it frees their memory.
void RemoveEmptiedShards(MapDraft& draft) {
  std::erase_if(draft.map.shards, [&](const Shard& shard) {
    if (!shard.retiring || std::ranges::count(draft.map.owners, shard.id) != 0) return false;
    const SeenNode* const primary = draft.LivePrimary(shard);
    if (primary != nullptr && primary->state->epoch < draft.map.epoch) return false;
    draft.Say("shard {} has no slots left and is removed; its nodes are spares", shard.id);
    return true;
  });
}

}  // namespace

void DecideMoves(MapDraft& draft, WaitTimers& timers) {
  RemoveEmptiedShards(draft);
  std::set<ShardId> just_flipped;
  for (const SlotMove& move : std::vector(draft.map.moves)) {
    timers.RecordMoveFrom(move.from);
    if (FollowMove(draft, timers, move)) just_flipped.insert(move.from);
  }
  if (draft.map.owners != draft.map.goal) PlanMoves(draft, timers, just_flipped);
}

}  // namespace ringcache
