// The next map while it is being decided: a copy of the present one, what is known of its nodes, the edits that
// several decisions share, and a record of the cause of each change. It does no I/O, and reads no clock.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "router/control/observations.h"

namespace ringcache {

// One node, as the map lists it and as this router sees its present process.
struct SeenNode {
  const Member* member;
  Health health;
  const NodeState* state;  // never null; stale or empty unless it is alive

  const std::string& id() const { return member->id; }
  Copy copy() const { return {member->id, member->incarnation}; }
  bool alive() const { return health == Health::kAlive; }
  bool down() const { return health == Health::kSilent || health == Health::kDead; }

  // It is alive, is not stopping, and has a working disk and valid keys.
  bool sound() const {
    return alive() && !state->leaving && !state->disk_failed && !state->disk_stalled && !state->diverged;
  }
  bool in_long_script() const { return state->script_busy || state->script_unkillable; }
  bool employable() const { return sound() && !member->draining; }
};

// This process has all that the shard has acknowledged.
bool IsInSync(const Shard& shard, const SeenNode& node);

// This process or an earlier one of the node is in the in-sync set, so its directory may hold the only copy of some
// writes.
bool IsListedInSync(const Shard& shard, std::string_view node_id);

void EndHandover(Shard& shard);

struct MapEvent {
  enum class Kind : uint8_t { kChange, kAlarm, kPromotion, kMovePlanned, kMoveFlipped };

  Kind kind;
  std::string text;
};

class MapDraft {
 public:
  // The observations must outlive it.
  MapDraft(ClusterMap present, const Observations& observations);
  MapDraft(const MapDraft&) = delete;

  uint64_t next_epoch() const { return map.epoch + 1; }

  // Sorted by id. Adding to or erasing from map.nodes invalidates them.
  const std::vector<SeenNode>& nodes() const { return nodes_; }
  const SeenNode& node(std::string_view id) const;

  // The shard's primary, if it is alive and has not restarted.
  const SeenNode* LivePrimary(const Shard& shard) const;

  // The same, if it also knows that it is the primary.
  const SeenNode* ServingPrimary(const Shard& shard) const;

  // The best replica to hand over to, or null.
  const SeenNode* ChooseSuccessor(const Shard& shard) const;

  // The nodes that are in no shard and could be given work.
  std::vector<const SeenNode*> Spares() const;

  // Begins a new term in which `node` alone is in sync, and ends the shard's handover and moves.
  void Promote(Shard& shard, const SeenNode& node);

  void BeginHandover(Shard& shard, const SeenNode& successor, std::string_view cause);
  void DropFromSync(Shard& shard, const std::string& node_id);
  void RemoveReplica(Shard& shard, const std::string& node_id);

  // The source keeps the slots.
  void AbortMove(uint64_t id, std::string_view cause);

  template <class... Args>
  void Say(MapEvent::Kind kind, fmt::format_string<Args...> format, Args&&... args) {
    events.push_back({kind, fmt::format(format, std::forward<Args>(args)...)});
  }

  template <class... Args>
  void Say(fmt::format_string<Args...> format, Args&&... args) {
    Say(MapEvent::Kind::kChange, format, std::forward<Args>(args)...);
  }

  ClusterMap map;  // still with the present epoch
  std::vector<MapEvent> events;

 private:
  std::vector<SeenNode> nodes_;
};

}  // namespace ringcache
