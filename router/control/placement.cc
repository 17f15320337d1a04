// Which node is in which shard. A copy that is in sync goes only once its replacement is, if there can be one.
#include <algorithm>
#include <map>
#include <tuple>

#include "router/control/decide.h"

namespace ringcache {
namespace {

// For a replica that is restarting, or whose disk has stalled, to get its place back.
constexpr Millis kReplicaGrace(5000);

constexpr std::string_view kToSpread = "to spread the copies over hosts and zones";

// A shard with a live primary.
struct Crew {
  Shard* shard;
  std::vector<const SeenNode*> keepers;  // the copies that count towards the shape
  std::vector<const SeenNode*> others;   // replicas that are lost, being drained or without a disk

  size_t KeepersInSync() const {
    return std::ranges::count_if(keepers, [&](const SeenNode* node) { return IsInSync(*shard, *node); });
  }
};

// How likely they are to fail together. One shared host outweighs any number of shared zones.
int Closeness(const SeenNode& a, const SeenNode& b) {
  constexpr int kSameHost = 100;
  const auto shared = [&](std::string Member::* label) {
    return !(a.member->*label).empty() && a.member->*label == b.member->*label;
  };
  return (shared(&Member::host) ? kSameHost : 0) + (shared(&Member::zone) ? 1 : 0);
}

int Crowding(const SeenNode& node, const Crew& crew, const SeenNode* without = nullptr) {
  int sum = 0;
  for (const SeenNode* keeper : crew.keepers) {
    if (keeper != &node && keeper != without) sum += Closeness(node, *keeper);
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
      if (draft_.LivePrimary(shard) != nullptr) crews_.push_back(Muster(shard));
    }
    while (!spares_.empty()) {
      if (!FillAVacancy()) break;
    }
    for (Crew& crew : crews_) {
      // A primary that has yet to learn of its term may be about to need any copy.
      if (draft_.ServingPrimary(*crew.shard) == nullptr) continue;
      DismissOthers(crew);
      DismissSurplus(crew);
      SpreadWithSpare(crew);
    }
    for (Crew& crew : crews_) SpreadByTrade(crew);
  }

 private:
  Crew Muster(Shard& shard) {
    const auto unfit = [](const SeenNode& node) { return node.member->draining || node.state->disk_failed; };
    Crew crew{&shard};
    if (const SeenNode& primary = draft_.node(shard.primary); !unfit(primary)) crew.keepers.push_back(&primary);
    for (const std::string& id : shard.replicas) {
      const SeenNode& replica = draft_.node(id);
      // While the primary keeps it in sync, it is only this router that cannot see it.
      const bool lost = (!replica.alive() || replica.state->disk_stalled) && !IsListedInSync(shard, id) &&
                        timers_.RanOut({WaitTimers::For::kReplica, shard.id, id}, kReplicaGrace);
      (lost || unfit(replica) ? crew.others : crew.keepers).push_back(&replica);
    }
    return crew;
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

  void Enlist(Crew& crew, const SeenNode& node, std::string_view cause) {
    crew.shard->replicas.push_back(node.id());
    crew.keepers.push_back(&node);
    draft_.Say("shard {}: node {} becomes a replica, {}", crew.shard->id, node.id(), cause);
  }

  void Dismiss(Crew& crew, const SeenNode& node, std::string_view cause) {
    draft_.Say("shard {}: node {} is no longer a replica, {}", crew.shard->id, node.id(), cause);
    draft_.RemoveReplica(*crew.shard, node.id());
    std::erase(crew.keepers, &node);
  }

  // The shards with the fewest copies come first.
  bool FillAVacancy() {
    Crew* neediest = nullptr;
    const auto rank = [&](const Crew& crew) {
      return std::tuple(crew.shard->retiring, crew.keepers.size(), Crowding(*spares_.front(), crew));
    };
    for (Crew& crew : crews_) {
      if (crew.keepers.size() < wanted_ && (neediest == nullptr || rank(crew) < rank(*neediest))) neediest = &crew;
    }
    if (neediest == nullptr) return false;
    Enlist(*neediest, TakeSpare([&](const SeenNode* spare) { return Crowding(*spare, *neediest); }),
           "because the shard lacks a copy");
    return true;
  }

  void DismissOthers(Crew& crew) {
    for (const SeenNode* node : crew.others) {
      const size_t in_sync = crew.KeepersInSync();
      const bool draining = node->member->draining;
      const bool relieved = IsListedInSync(*crew.shard, node->id())
                                ? in_sync >= wanted_ || (draining && in_sync != 0 && in_sync == crew.keepers.size())
                                : draining || crew.keepers.size() >= wanted_;
      if (!relieved || node->id() == crew.shard->successor) continue;
      Dismiss(crew, *node, WhyUnwanted(*node));
    }
  }

  void DismissSurplus(Crew& crew) {
    const Shard& shard = *crew.shard;
    while (crew.keepers.size() > wanted_ && shard.successor.empty()) {
      const SeenNode& worst = **std::ranges::max_element(crew.keepers, {}, [&](const SeenNode* node) {
        return std::tuple(node->id() != shard.primary, Crowding(*node, crew), !IsInSync(shard, *node), !node->alive());
      });
      if (IsListedInSync(shard, worst.id()) && crew.KeepersInSync() <= wanted_) return;
      Dismiss(crew, worst, "because the shard has enough copies");
    }
  }

  // The replica that it outdoes is surplus once the newcomer is in sync.
  void SpreadWithSpare(Crew& crew) {
    if (spares_.empty() || crew.keepers.size() != wanted_ || crew.KeepersInSync() != wanted_) return;
    for (const SeenNode* replica : crew.keepers) {
      if (replica->id() == crew.shard->primary) continue;
      const auto cost = [&](const SeenNode* node) { return Crowding(*node, crew, replica); };
      if (cost(replica) == 0 || cost(*std::ranges::min_element(spares_, {}, cost)) >= cost(replica)) continue;
      return Enlist(crew, TakeSpare(cost), kToSpread);
    }
  }

  // Whether taking that replica away leaves no data with fewer copies.
  bool CanSpare(const Crew& crew, const SeenNode& node) const {
    const Shard& shard = *crew.shard;
    if (node.id() == shard.primary || !node.sound() || !shard.successor.empty()) return false;
    if (!IsListedInSync(shard, node.id())) return true;
    const SeenNode* const primary = draft_.ServingPrimary(shard);
    return primary != nullptr && primary->state->keys == 0;
  }

  // Nodes join one by one, so the last may find a vacancy only beside a primary of its own host.
  void SpreadByTrade(Crew& crew) {
    for (const SeenNode* ours : crew.keepers) {
      if (IsListedInSync(*crew.shard, ours->id()) || Crowding(*ours, crew) == 0 || !CanSpare(crew, *ours)) continue;
      for (Crew& other : crews_) {
        if (&other != &crew && Trade(crew, *ours, other)) return;
      }
    }
  }

  bool Trade(Crew& crew, const SeenNode& ours, Crew& other) {
    const auto found = std::ranges::find_if(other.keepers, [&](const SeenNode* theirs) {
      const int after = Crowding(*theirs, crew, &ours) + Crowding(ours, other, theirs);
      return after < Crowding(ours, crew) + Crowding(*theirs, other) && CanSpare(other, *theirs);
    });
    if (found == other.keepers.end()) return false;
    const SeenNode& theirs = **found;
    Dismiss(crew, ours, kToSpread);
    Dismiss(other, theirs, kToSpread);
    Enlist(crew, theirs, kToSpread);
    Enlist(other, ours, kToSpread);
    return true;
  }

  MapDraft& draft_;
  WaitTimers& timers_;
  size_t wanted_;  // copies of each shard
  std::vector<const SeenNode*> spares_;
  std::vector<Crew> crews_;
};

}  // namespace

void PlaceNodes(MapDraft& draft, WaitTimers& timers) { Placement(draft, timers).Run(); }

}  // namespace ringcache
