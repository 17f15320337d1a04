// Decides which node is in which shard. An in-sync copy is removed only once its replacement is in sync too, unless no
// replacement is possible.
#include <algorithm>
#include <map>
#include <tuple>

#include "router/control/decide.h"

namespace ringcache {
namespace {

// How long a replica that is restarting, or whose disk has stalled, keeps its place before a spare takes it.
constexpr Millis kReplicaGrace(5000);

constexpr std::string_view kToSpread = "to spread the copies over hosts and zones";

// The nodes of a shard whose primary is alive.
struct ShardCopies {
  Shard* shard;
  std::vector<const SeenNode*> fit;    // the copies that count towards the shape
  std::vector<const SeenNode*> unfit;  // replicas that are lost, being drained or without a disk

  size_t FitInSync() const {
    return std::ranges::count_if(fit, [&](const SeenNode* node) { return IsInSync(*shard, *node); });
  }
};

// How likely two nodes are to fail together. One shared host outweighs any number of shared zones.
int SharedRiskOfPair(const SeenNode& a, const SeenNode& b) {
  constexpr int kSameHost = 100;
  const auto shared = [&](std::string Member::* label) {
    return !(a.member->*label).empty() && a.member->*label == b.member->*label;
  };
  return (shared(&Member::host) ? kSameHost : 0) + (shared(&Member::zone) ? 1 : 0);
}

int SharedRisk(const SeenNode& node, const ShardCopies& copies, const SeenNode* without = nullptr) {
  int sum = 0;
  for (const SeenNode* copy : copies.fit) {
    if (copy != &node && copy != without) sum += SharedRiskOfPair(node, *copy);
  }
  return sum;
}

std::string_view WhyUnwanted(const SeenNode& replica) {
  if (replica.member->draining) return "because it is being drained";
  if (!replica.alive()) return "because it has stayed away";
  return replica.state->disk_failed ? "because its disk has failed" : "because its disk has stalled";
}

class Placement {
 public:
  Placement(MapDraft& draft, WaitTimers& timers)
      : draft_(draft), timers_(timers), wanted_(draft.map.shape.replicas + 1), spares_(draft.Spares()) {}

  void Run() {
    for (Shard& shard : draft_.map.shards) {
      if (shard.primary.empty() && !shard.retiring && !spares_.empty()) GiveFirstPrimary(shard);
      if (draft_.LivePrimary(shard) != nullptr) shards_.push_back(CopiesOf(shard));
    }
    while (!spares_.empty()) {
      if (!FillAVacancy()) break;
    }
    for (ShardCopies& copies : shards_) {
      // Until the primary has taken up its term, any copy may still be needed, so none is removed.
      if (draft_.ServingPrimary(*copies.shard) == nullptr) continue;
      RemoveUnfit(copies);
      RemoveSurplus(copies);
      SpreadWithSpare(copies);
    }
    for (ShardCopies& copies : shards_) SpreadBySwap(copies);
  }

 private:
  ShardCopies CopiesOf(Shard& shard) {
    const auto is_unfit = [](const SeenNode& node) { return node.member->draining || node.state->disk_failed; };
    ShardCopies copies{&shard};
    if (const SeenNode& primary = draft_.node(shard.primary); !is_unfit(primary)) copies.fit.push_back(&primary);
    for (const std::string& id : shard.replicas) {
      const SeenNode& replica = draft_.node(id);
      // A replica that the primary still keeps in sync is not lost, even if this router cannot reach it.
      const bool lost = (!replica.alive() || replica.state->disk_stalled) && !IsListedInSync(shard, id) &&
                        timers_.RanOut({WaitTimers::For::kReplica, shard.id, id}, kReplicaGrace);
      (lost || is_unfit(replica) ? copies.unfit : copies.fit).push_back(&replica);
    }
    return copies;
  }

  template <class Cost>
  const SeenNode& TakeSpare(const Cost& cost) {
    const SeenNode* const best = *std::ranges::min_element(spares_, {}, cost);
    std::erase(spares_, best);
    return *best;
  }

  void GiveFirstPrimary(Shard& shard) {
    std::map<std::string_view, int> primaries;  // by host
    for (const Shard& other : draft_.map.shards) {
      if (!other.primary.empty()) ++primaries[draft_.node(other.primary).member->host];
    }
    const SeenNode& node = TakeSpare([&](const SeenNode* spare) { return primaries[spare->member->host]; });
    draft_.Promote(shard, node);
    shard.first_term = shard.term;
    draft_.Say("shard {}: node {} is its first primary", shard.id, node.id());
  }

  void AddReplica(ShardCopies& copies, const SeenNode& node, std::string_view cause) {
    copies.shard->replicas.push_back(node.id());
    copies.fit.push_back(&node);
    draft_.Say("shard {}: node {} becomes a replica, {}", copies.shard->id, node.id(), cause);
  }

  void RemoveReplica(ShardCopies& copies, const SeenNode& node, std::string_view cause) {
    draft_.Say("shard {}: node {} is no longer a replica, {}", copies.shard->id, node.id(), cause);
    draft_.RemoveReplica(*copies.shard, node.id());
    std::erase(copies.fit, &node);
  }

  // The shards with the fewest copies come first.
  bool FillAVacancy() {
    ShardCopies* neediest = nullptr;
    const auto rank = [&](const ShardCopies& copies) {
      return std::tuple(copies.shard->retiring, copies.fit.size(), SharedRisk(*spares_.front(), copies));
    };
    for (ShardCopies& copies : shards_) {
      if (copies.fit.size() < wanted_ && (neediest == nullptr || rank(copies) < rank(*neediest))) neediest = &copies;
    }
    if (neediest == nullptr) return false;
    AddReplica(*neediest, TakeSpare([&](const SeenNode* spare) { return SharedRisk(*spare, *neediest); }),
               "because the shard lacks a copy");
    return true;
  }

  void RemoveUnfit(ShardCopies& copies) {
    for (const SeenNode* node : copies.unfit) {
      const size_t in_sync = copies.FitInSync();
      const bool draining = node->member->draining;
      const bool replaced = IsListedInSync(*copies.shard, node->id())
                                ? in_sync >= wanted_ || (draining && in_sync != 0 && in_sync == copies.fit.size())
                                : draining || copies.fit.size() >= wanted_;
      if (!replaced || node->id() == copies.shard->successor) continue;
      RemoveReplica(copies, *node, WhyUnwanted(*node));
    }
  }

  void RemoveSurplus(ShardCopies& copies) {
    const Shard& shard = *copies.shard;
    while (copies.fit.size() > wanted_ && shard.successor.empty()) {
      const SeenNode& worst = **std::ranges::max_element(copies.fit, {}, [&](const SeenNode* node) {
        return std::tuple(node->id() != shard.primary, SharedRisk(*node, copies), !IsInSync(shard, *node),
                          !node->alive());
      });
      if (IsListedInSync(shard, worst.id()) && copies.FitInSync() <= wanted_) return;
      RemoveReplica(copies, worst, "because the shard has enough copies");
    }
  }

  // Adds a spare that shares fewer hosts and zones than a replica does. RemoveSurplus removes that replica once the new
  // one is in sync.
  void SpreadWithSpare(ShardCopies& copies) {
    if (spares_.empty() || copies.fit.size() != wanted_ || copies.FitInSync() != wanted_) return;
    for (const SeenNode* replica : copies.fit) {
      if (replica->id() == copies.shard->primary) continue;
      const auto cost = [&](const SeenNode* node) { return SharedRisk(*node, copies, replica); };
      if (cost(replica) == 0 || cost(*std::ranges::min_element(spares_, {}, cost)) >= cost(replica)) continue;
      return AddReplica(copies, TakeSpare(cost), kToSpread);
    }
  }

  // Whether the replica can be removed at no risk: it is not in sync yet, or the shard has no keys.
  bool CanSpare(const ShardCopies& copies, const SeenNode& node) const {
    const Shard& shard = *copies.shard;
    if (node.id() == shard.primary || !node.sound() || !shard.successor.empty()) return false;
    if (!IsListedInSync(shard, node.id())) return true;
    const SeenNode* const primary = draft_.ServingPrimary(shard);
    return primary != nullptr && primary->state->keys == 0;
  }

  // Nodes join one by one, so the last may end up on the same host as its primary. Swapping it with a replica of
  // another shard can spread both shards.
  void SpreadBySwap(ShardCopies& copies) {
    for (const SeenNode* ours : copies.fit) {
      if (IsListedInSync(*copies.shard, ours->id()) || SharedRisk(*ours, copies) == 0 || !CanSpare(copies, *ours))
        continue;
      for (ShardCopies& other : shards_) {
        if (&other != &copies && Swap(copies, *ours, other)) return;
      }
    }
  }

  bool Swap(ShardCopies& copies, const SeenNode& ours, ShardCopies& other) {
    const auto found = std::ranges::find_if(other.fit, [&](const SeenNode* theirs) {
      const int after = SharedRisk(*theirs, copies, &ours) + SharedRisk(ours, other, theirs);
      return after < SharedRisk(ours, copies) + SharedRisk(*theirs, other) && CanSpare(other, *theirs);
    });
    if (found == other.fit.end()) return false;
    const SeenNode& theirs = **found;
    RemoveReplica(copies, ours, kToSpread);
    RemoveReplica(other, theirs, kToSpread);
    AddReplica(copies, theirs, kToSpread);
    AddReplica(other, ours, kToSpread);
    return true;
  }

  MapDraft& draft_;
  WaitTimers& timers_;
  size_t wanted_;  // copies of each shard
  std::vector<const SeenNode*> spares_;
  std::vector<ShardCopies> shards_;
};

}  // namespace

void PlaceNodes(MapDraft& draft, WaitTimers& timers) { Placement(draft, timers).Run(); }

}  // namespace ringcache
