// Who is each shard's primary, and which copies are in sync with it.
#include <algorithm>
#include <tuple>

#include "router/control/decide.h"

namespace ringcache {
namespace {

// Clients wait during a handover, so one that is stuck is called off.
constexpr Millis kHandoverLimit(5000);
constexpr Millis kUnservedAlarm(3000);

void TakeProposal(MapDraft& draft, Shard& shard, const SeenNode& primary) {
  const std::optional<Proposal>& proposal = primary.state->proposal;
  if (!proposal || proposal->term != shard.term || proposal->revision != shard.revision) return;
  ++shard.revision;
  for (const std::string& id : shard.replicas) {
    const SeenNode& replica = draft.node(id);
    const bool wanted = std::ranges::count(proposal->in_sync, replica.copy()) != 0;
    if (wanted && IsInSync(shard, replica)) continue;
    if (IsListedInSync(shard, id)) {
      draft.Say(MapEvent::Kind::kAlarm, "shard {}: replica {} is out of sync, because {}", shard.id, id,
                IsInSync(shard, replica) ? "its primary has lost it" : "it has restarted");
      draft.DropFromSync(shard, id);
    }
    if (wanted && !replica.state->leaving) {
      shard.in_sync.push_back(replica.copy());
      draft.Say("shard {}: replica {} is in sync", shard.id, id);
    }
  }
}

void ReleaseLeavingReplicas(MapDraft& draft, Shard& shard) {
  for (const std::string& id : shard.replicas) {
    const SeenNode& replica = draft.node(id);
    if (!replica.state->leaving || !IsInSync(shard, replica)) continue;
    draft.Say("shard {}: replica {} is out of sync, because it is stopping", shard.id, id);
    draft.DropFromSync(shard, id);
  }
}

// For a primary that answers but cannot hand over. As after a crash, the successor has every acknowledged write and
// waits out its read lease, and the old primary can commit nothing without it.
void Depose(MapDraft& draft, Shard& shard, const SeenNode& successor, std::string_view trouble) {
  draft.Say(MapEvent::Kind::kPromotion, "shard {}: node {} is the primary, because node {} {}", shard.id,
            successor.id(), shard.primary, trouble);
  draft.Promote(shard, successor);
}

void ConsiderHandover(MapDraft& draft, Shard& shard, const SeenNode& primary) {
  if (primary.employable()) return;
  const SeenNode* const successor = draft.ChooseSuccessor(shard);
  if (successor == nullptr) return;
  if (primary.state->disk_stalled) {
    Depose(draft, shard, *successor, "has a stalled disk");
  } else if (!primary.sound()) {
    draft.BeginHandover(shard, *successor, primary.state->leaving ? "it is stopping" : "its disk has failed");
  } else if (successor->employable()) {
    draft.BeginHandover(shard, *successor, "it is being drained");
  }
}

void FinishHandover(MapDraft& draft, WaitTimers& timers, Shard& shard, const SeenNode& primary) {
  const SeenNode& successor = draft.node(shard.successor);
  // An older report may be of a handover that was called off, after which the primary served again.
  const bool stopped = primary.state->handed_over_term == shard.term && primary.state->epoch >= shard.successor_since;
  if (stopped && successor.alive() && IsInSync(shard, successor)) {
    draft.Say("shard {}: node {} has handed over to node {}", shard.id, primary.id(), successor.id());
    std::vector<Copy> in_sync = shard.in_sync;
    if (!primary.sound()) std::erase(in_sync, primary.copy());
    draft.Promote(shard, successor);
    shard.in_sync = std::move(in_sync);
    return;
  }
  const bool overdue =
      timers.RanOut({WaitTimers::For::kHandover, shard.successor_since, shard.successor}, kHandoverLimit);
  const bool can_take_over = successor.sound() && IsInSync(shard, successor);
  if (can_take_over && primary.state->disk_stalled) {
    Depose(draft, shard, successor, "has a stalled disk");
  } else if (can_take_over && (primary.in_long_script() || (overdue && primary.state->epoch < shard.successor_since))) {
    Depose(draft, shard, successor, "is too busy to hand over");
  } else if (overdue) {
    draft.Say(MapEvent::Kind::kAlarm, "shard {}: the handover to node {} is off, because it took too long", shard.id,
              successor.id());
    EndHandover(shard);
  }
}

// The members of an in-sync set whose primary is lost, by what they can offer.
struct Survivors {
  const SeenNode* intact = nullptr;   // it ran all along, and has lost the primary too
  const SeenNode* whole = nullptr;    // it has restarted with all of its log
  const SeenNode* highest = nullptr;  // it has restarted, or has dropped its keys
  bool undecided = false;             // one has not been heard yet, or still reaches the primary
  const SeenNode* absent = nullptr;
};

Survivors FindSurvivors(const MapDraft& draft, const Shard& shard, bool primary_restarted) {
  const auto keep_better = [&](const SeenNode*& best, const SeenNode& node) {
    const auto rank = [&](const SeenNode& one) {
      return std::tuple(one.state->position, one.employable(), one.id() == shard.primary);
    };
    if (best == nullptr || rank(*best) < rank(node)) best = &node;
  };
  Survivors found;
  for (const Copy& copy : shard.in_sync) {
    const SeenNode& node = draft.node(copy.node);
    const bool restarted = copy.incarnation != node.member->incarnation;
    if (node.down()) {
      found.absent = &node;
    } else if (node.alive() && node.state->diverged) {
      keep_better(found.highest, node);
    } else if (node.alive() && restarted) {
      keep_better(found.highest, node);
      if (node.state->log_whole) keep_better(found.whole, node);
    } else if (node.alive() && (primary_restarted || node.state->lost_term == shard.term)) {
      keep_better(found.intact, node);
    } else {
      found.undecided = true;
    }
  }
  return found;
}

void ReplacePrimary(MapDraft& draft, WaitTimers& timers, Shard& shard, const SeenNode& old) {
  const bool restarted = !IsInSync(shard, old);
  const Survivors found = FindSurvivors(draft, shard, restarted);
  const auto promote = [&](const SeenNode& node, std::string_view why) {
    const std::string_view fate = restarted ? "has restarted" : old.health == Health::kDead ? "is dead" : "is silent";
    draft.Say(MapEvent::Kind::kPromotion, "shard {}: node {} is the primary, because node {} {}; {}", shard.id,
              node.id(), old.id(), fate, why);
    draft.Promote(shard, node);
  };
  if (found.intact != nullptr) return promote(*found.intact, "it was in sync");
  if (found.undecided) return;
  if (found.whole != nullptr) return promote(*found.whole, "it was in sync, and its log is whole");
  if (found.absent != nullptr) {
    if (!timers.JustRanOut({WaitTimers::For::kCopies, shard.term, shard.primary}, kUnservedAlarm)) return;
    draft.Say(MapEvent::Kind::kAlarm,
              "shard {} is not served, and waits for node {}; if that is lost for good, run: ringcache reset-shard {}",
              shard.id, found.absent->id(), shard.id);
  } else if (found.highest->state->position == LogPosition{}) {
    draft.Say(MapEvent::Kind::kAlarm, "shard {} starts empty: every copy of it has restarted, and none kept a log",
              shard.id);
    promote(*found.highest, "no copy has any data");
  } else {
    promote(*found.highest, "no log is whole and its own is the longest, so the last writes may be lost");
  }
}

}  // namespace

void DecidePrimaries(MapDraft& draft, WaitTimers& timers) {
  for (Shard& shard : draft.map.shards) {
    if (shard.primary.empty()) continue;
    const SeenNode& primary = draft.node(shard.primary);
    if (primary.down() || !IsInSync(shard, primary)) {
      ReplacePrimary(draft, timers, shard, primary);
    } else if (primary.alive()) {
      TakeProposal(draft, shard, primary);
      ReleaseLeavingReplicas(draft, shard);
      if (shard.successor.empty()) {
        ConsiderHandover(draft, shard, primary);
      } else {
        FinishHandover(draft, timers, shard, primary);
      }
    }
  }
}

}  // namespace ringcache
