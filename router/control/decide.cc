#include "router/control/decide.h"

#include <algorithm>

#include "router/control/feature_levels.h"

namespace ringcache {

Decision Decide(const ClusterMap& map, const Observations& observations, WaitTimers& timers, Millis now) {
  timers.BeginDecision(now);
  MapDraft draft(map, observations);

  // Usually that map is on its way here. If the store was put back in time instead, changing this one would count its
  // epoch up until the nodes took it.
  const auto ahead =
      std::ranges::find_if(draft.nodes(), [&](const SeenNode& node) { return node.state->epoch > map.epoch; });
  if (ahead != draft.nodes().end()) {
    if (timers.JustRanOut({WaitTimers::For::kLaterMap}, Millis(3000))) {
      draft.Say(MapEvent::Kind::kAlarm,
                "node {} follows epoch {}, but this router's map has {}: the topology is frozen", ahead->id(),
                ahead->state->epoch, map.epoch);
    }
    timers.KeepWaiting();
    return {std::nullopt, std::move(draft.events)};
  }

  DecidePrimaries(draft, timers);
  DecideMoves(draft, timers);
  PlaceNodes(draft, timers);
  draft.map.feature_level = SharedFeatureLevel(draft.map);
  if (draft.map.feature_level != map.feature_level) {
    draft.Say("feature level {} is on, because every router and node has it", draft.map.feature_level);
  } else if (draft.map.shards == map.shards && draft.map.moves == map.moves && draft.map.owners == map.owners) {
    return {std::nullopt, std::move(draft.events)};
  }
  ++draft.map.epoch;
  return {std::move(draft.map), std::move(draft.events)};
}

}  // namespace ringcache
