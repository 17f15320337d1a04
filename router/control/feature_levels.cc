#include "router/control/feature_levels.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <stdexcept>
#include <string_view>

#include "common/base/log_format.h"
#include "router/control/map_changes.h"

namespace ringcache {
namespace {

[[noreturn]] void RefuseToRunBeside(std::string_view kind, const Member& member) {
  throw std::runtime_error(fmt::format("{} {} at {} still runs a version from before feature levels; {}", kind,
                                       member.id, member.address.ToString(), kUpgradeByStopping));
}

}  // namespace

FeatureLevel SharedFeatureLevel(const ClusterMap& map) {
  if (map.routers.empty()) return map.feature_level;
  FeatureLevel lowest = map.routers.front().feature_level;
  for (const Member& router : map.routers) lowest = std::min(lowest, router.feature_level);
  for (const Member& node : map.nodes) lowest = std::min(lowest, node.feature_level);
  return std::max(lowest, map.feature_level);
}

// A process that starts meanwhile changes the map, so the swap fails and the check is repeated.
void UpgradeOldMap(MapStore& store, NodeAgents& agents, const std::string& router_id) {
  const MapChange change = ChangeMap(store, [&](ClusterMap map) {
    if (map.feature_level != kBeforeFeatureLevels) return map;
    const std::set<std::string> present = store.Heartbeat(router_id);
    for (const Member& router : map.routers) {
      if (present.contains(router.id)) RefuseToRunBeside("router", router);
    }
    const ClusterStatus status = agents.Poll(map, 0, {});
    for (const Member& node : map.nodes) {
      if (status.nodes.contains(node.id)) RefuseToRunBeside("node", node);
    }
    map.feature_level = kFirstFeatureLevel;
    return map;
  });
  if (change.before != change.after)
    log::Topology(log::Level::kInfo, change.after->epoch, "upgraded the map; earlier versions can no longer read it");
}

}  // namespace ringcache
