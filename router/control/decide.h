// The controller's decisions, as a pure function from the map and the nodes' states to the next map.
//
// Any number of routers may decide at once, each from stale states and its own idea of who is down. That is safe
// because a result is stored only if the map that it came from is still the latest, and because whatever a node reports
// names the term, revision or move that it is about. Health decides when to act, never whether data is safe.
#pragma once

#include <optional>
#include <vector>

#include "router/control/map_draft.h"
#include "router/control/wait_timers.h"

namespace ringcache {

struct Decision {
  std::optional<ClusterMap> next;  // with the next epoch; nothing if the map is to stay
  std::vector<MapEvent> events;    // true only once `next`, if any, is stored
};

// `now` is by any clock that stands still while this router does.
Decision Decide(const ClusterMap& map, const Observations& observations, WaitTimers& timers, Millis now);

// Its parts, in order.
void DecidePrimaries(MapDraft& draft, WaitTimers& timers);  // in-sync sets, failover and handover
void DecideMoves(MapDraft& draft, WaitTimers& timers);      // takes slots to their goal, and removes emptied shards
void PlaceNodes(MapDraft& draft, WaitTimers& timers);       // which node is in which shard

}  // namespace ringcache
