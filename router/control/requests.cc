#include "router/control/requests.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "common/base/text.h"

namespace ringcache::request {
namespace {

template <class... Args>
[[noreturn]] void Refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw Refusal(fmt::format(format, std::forward<Args>(args)...));
}

void CheckRange(std::string_view what, uint32_t value, uint32_t min, uint32_t max) {
  if (value < min || value > max) Refuse("{} must be from {} to {}", what, min, max);
}

Shard& NamedShard(MapDraft& draft, uint32_t id) {
  const auto found = std::ranges::find(draft.map.shards, id, &Shard::id);
  if (found == draft.map.shards.end()) Refuse("there is no shard {}", id);
  return *found;
}

Shard& LastingShard(MapDraft& draft, uint32_t id) {
  Shard& shard = NamedShard(draft, id);
  if (shard.retiring) Refuse("shard {} is being removed", id);
  return shard;
}

Member& NamedNode(MapDraft& draft, const std::string& id) {
  const auto found = std::ranges::find(draft.map.nodes, id, &Member::id);
  if (found == draft.map.nodes.end()) Refuse("there is no node {}", Printable(id));
  return *found;
}

// Keeping a shard that is being retired moves fewer slots than adding a new one.
void AddShard(ClusterMap& map) {
  if (const auto kept = std::ranges::find(map.shards, true, &Shard::retiring); kept != map.shards.end()) {
    kept->retiring = false;
    return;
  }
  auto gap = map.shards.begin();
  ShardId id = 1;
  for (; gap != map.shards.end() && gap->id == id; ++gap) ++id;
  map.shards.insert(gap, {.id = id});
}

void RetireShard(ClusterMap& map) {
  const auto rank = [](const Shard& shard) { return std::tuple(!shard.retiring, shard.primary.empty(), shard.id); };
  std::ranges::max_element(map.shards, {}, rank)->retiring = true;
}

void SetGoal(MapDraft& draft, std::vector<ShardId> goal, uint64_t rate) {
  ClusterMap& map = draft.map;
  map.goal = std::move(goal);
  map.move_rate = rate;
  for (const SlotMove& move : std::vector(map.moves)) {
    const bool wanted = std::ranges::all_of(move.slots, [&](const SlotRange& range) {
      return std::count(&map.goal[range.begin], map.goal.data() + range.end, move.to) == range.end - range.begin;
    });
    if (!wanted) draft.AbortMove(move.id, "the goal has changed");
  }
}

void Balance(MapDraft& draft, uint64_t rate) {
  const ClusterMap& map = draft.map;
  std::vector<ShardWeight> weights;
  for (const Shard& shard : map.shards) {
    if (!shard.retiring) weights.push_back({shard.id, shard.weight});
  }
  // A pinned database keeps its goal, unless that shard is to go.
  std::vector<ShardId> start = map.owners;
  for (size_t slot = start.size() - kDatabaseCount; slot < start.size(); ++slot) {
    if (!map.FindShard(map.goal[slot])->retiring) start[slot] = map.goal[slot];
  }
  SetGoal(draft, PlaceSlots(weights, std::move(start)), rate);
}

// The live node of the shard with the longest log, among those that are listed as in sync or among the others.
const SeenNode* LongestLog(const MapDraft& draft, const Shard& shard, bool in_sync) {
  const SeenNode* best = nullptr;
  const auto consider = [&](const std::string& id) {
    const SeenNode& node = draft.node(id);
    if (!node.alive() || IsListedInSync(shard, id) != in_sync) return;
    if (best == nullptr || best->state->position < node.state->position) best = &node;
  };
  consider(shard.primary);
  std::ranges::for_each(shard.replicas, consider);
  return best;
}

void CheckUnserved(const MapDraft& draft, const Shard& shard) {
  if (shard.primary.empty()) Refuse("shard {} has never had a node; start one with --join", shard.id);
  if (draft.LivePrimary(shard) != nullptr) Refuse("shard {} is served, and needs no reset", shard.id);
  for (const Copy& copy : shard.in_sync) {
    const SeenNode& node = draft.node(copy.node);
    if (node.health == Health::kUnknown) Refuse("node {} has not been heard yet; try again in a moment", node.id());
    if (node.alive() && IsInSync(shard, node)) {
      Refuse("shard {} needs no reset: node {} is in sync, and takes over if it loses the primary", shard.id,
             node.id());
    }
  }
}

// A primary that loses its term ends its script. If the script has written, the node then reloads its log.
void EndScriptInPlace(MapDraft& draft, Shard& shard) {
  const SeenNode& primary = draft.node(shard.primary);
  const auto persistence = primary.member->options.find("persistence");
  if (persistence != primary.member->options.end() && ParsePersistence(persistence->second) == Persistence::kOff) {
    Refuse(
        "shard {} has no replica that is in sync and keeps no log, so nothing has its keys without the script's "
        "writes. "
        "SCRIPT KILL ends a script that has only read; restarting node {} ends any, and loses all its keys",
        shard.id, primary.id());
  }
  draft.Say(MapEvent::Kind::kAlarm,
            "shard {} has no replica that is in sync, so node {} ends its script and goes on from its log", shard.id,
            primary.id());
  draft.Promote(shard, primary);
}

}  // namespace

void Scale(MapDraft& draft, std::optional<uint32_t> shards, std::optional<uint32_t> replicas, uint64_t rate) {
  Shape& shape = draft.map.shape;
  if (shards) CheckRange("the number of shards", *shards, 1, kMaxShards);
  if (replicas) CheckRange("the number of replicas", *replicas, 0, kMaxReplicas);
  shape.replicas = replicas.value_or(shape.replicas);
  for (; shards && shape.shards < *shards; ++shape.shards) AddShard(draft.map);
  for (; shards && shape.shards > *shards; --shape.shards) RetireShard(draft.map);
  draft.Say("the cluster is to have {} shard{} with {} replica{} each", shape.shards, shape.shards == 1 ? "" : "s",
            shape.replicas, shape.replicas == 1 ? "" : "s");
  if (shards || !replicas) Balance(draft, rate);
}

void SetWeight(MapDraft& draft, uint32_t shard_id, uint32_t weight, uint64_t rate) {
  CheckRange("a weight", weight, 1, kMaxWeight);
  LastingShard(draft, shard_id).weight = weight;
  draft.Say("shard {} is to have weight {}", shard_id, weight);
  Balance(draft, rate);
}

void MoveDatabase(MapDraft& draft, uint32_t database, uint32_t shard_id, uint64_t rate) {
  if (database == 0) Refuse("database 0 is spread over all shards; only databases 1 to 15 can be moved");
  CheckRange("the database", database, 1, kDatabaseCount - 1);
  std::vector<ShardId> goal = draft.map.goal;
  goal[goal.size() - kDatabaseCount + database] = LastingShard(draft, shard_id).id;
  draft.Say("database {} is to be on shard {}", database, shard_id);
  SetGoal(draft, std::move(goal), rate);
}

void Cancel(MapDraft& draft) {
  ClusterMap& map = draft.map;
  if (map.owners == map.goal) return draft.Say("no slot is on its way, so there is nothing to cancel");
  const std::set<ShardId> owners(map.owners.begin(), map.owners.end());
  for (Shard& shard : map.shards) shard.retiring = !owners.contains(shard.id);
  map.shape.shards = owners.size();
  draft.Say("cancelled: the slots stay where they are, on {} shard{}", owners.size(), owners.size() == 1 ? "" : "s");
  SetGoal(draft, map.owners, 0);
}

void Failover(MapDraft& draft, uint32_t shard_id, const std::string& node_id) {
  Shard& shard = NamedShard(draft, shard_id);
  if (draft.LivePrimary(shard) == nullptr) Refuse("shard {} has no primary that answers, to hand it over", shard_id);
  if (!shard.successor.empty()) Refuse("shard {} is already being handed over to node {}", shard_id, shard.successor);
  const SeenNode* const successor =
      node_id.empty() ? draft.ChooseSuccessor(shard) : &draft.node(NamedNode(draft, node_id).id);
  if (successor == nullptr && draft.node(shard.primary).in_long_script()) return EndScriptInPlace(draft, shard);
  if (successor == nullptr) Refuse("shard {} has no replica that is in sync", shard_id);
  if (successor->id() == shard.primary) Refuse("node {} is the primary of shard {} already", node_id, shard_id);
  if (!IsInSync(shard, *successor)) Refuse("node {} is not an in-sync replica of shard {}", node_id, shard_id);
  if (!successor->employable()) Refuse("node {} is down, stopping, being drained or without a disk", successor->id());
  draft.BeginHandover(shard, *successor, "an operator asked for it");
}

void Drain(MapDraft& draft, const std::string& node_id) {
  NamedNode(draft, node_id).draining = true;
  draft.Say("node {} is to be in no shard", node_id);
  const Shard* const shard = draft.map.ShardOf(node_id);
  if (shard == nullptr || !draft.Spares().empty()) return;
  const auto stays = [&](const std::string& id) { return draft.node(id).employable(); };
  const size_t left = std::ranges::count_if(shard->replicas, stays) + (stays(shard->primary) ? 1 : 0);
  if (left > draft.map.shape.replicas) return;
  draft.Say(MapEvent::Kind::kAlarm, "there is no spare, so shard {} will {} until another node joins", shard->id,
            left == 0 ? "stay where it is" : "lack a copy");
}

void Undrain(MapDraft& draft, const std::string& node_id) {
  NamedNode(draft, node_id).draining = false;
  draft.Say("node {} may be given work again", node_id);
}

void Forget(MapDraft& draft, const std::string& node_id) {
  const SeenNode& node = draft.node(NamedNode(draft, node_id).id);
  if (const Shard* const place = draft.map.ShardOf(node_id)) {
    Shard& shard = NamedShard(draft, place->id);
    if (!node.down())
      Refuse("node {} is at work in shard {}; first run: ringcache drain {}", node_id, shard.id, node_id);
    if (IsListedInSync(shard, node_id) && draft.ServingPrimary(shard) == nullptr) {
      Refuse("shard {} may need the data of node {}; if that is lost for good, first run: ringcache reset-shard {}",
             shard.id, node_id, shard.id);
    }
    draft.RemoveReplica(shard, node_id);
  }
  draft.Say("node {} is forgotten", node_id);
  std::erase_if(draft.map.nodes, [&](const Member& member) { return member.id == node_id; });
}

void ResetShard(MapDraft& draft, uint32_t shard_id, bool keep_stale) {
  Shard& shard = NamedShard(draft, shard_id);
  CheckUnserved(draft, shard);
  const SeenNode* const in_sync = LongestLog(draft, shard, true);
  const SeenNode* const stale = LongestLog(draft, shard, false);
  const auto has_data = [](const SeenNode* node) { return node != nullptr && node->state->position != LogPosition{}; };
  if (has_data(in_sync) || (keep_stale && has_data(stale))) {
    const SeenNode& node = has_data(in_sync) ? *in_sync : *stale;
    draft.Say(MapEvent::Kind::kAlarm, "shard {} is reset to the {} keys of node {}, which {}: later writes are lost",
              shard_id, node.state->keys, node.id(),
              &node == in_sync ? "was in sync until it restarted" : "is out of sync");
    return draft.Promote(shard, node);
  }
  const std::vector<const SeenNode*> spares = draft.Spares();
  const SeenNode* node = in_sync != nullptr ? in_sync : stale;
  if (node == nullptr && spares.empty()) Refuse("no node could take shard {}; start one with --join", shard_id);
  if (node == nullptr) node = spares.front();
  draft.Say(MapEvent::Kind::kAlarm, "shard {} is reset, and starts empty on node {}: all its keys are lost", shard_id,
            node->id());
  if (has_data(stale)) {
    draft.Say(MapEvent::Kind::kAlarm, "the {} keys of node {}, which is out of sync, are not kept", stale->state->keys,
              stale->id());
  }
  draft.Promote(shard, *node);
  shard.first_term = shard.term;
}

}  // namespace ringcache::request
