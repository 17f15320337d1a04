// What a router does about feature levels, which common/cluster/feature_level.h explains.
#pragma once

#include <string>

#include "router/control/map_store.h"
#include "router/control/node_agents.h"

namespace ringcache {

// The highest level that every router and node in the map has, but no less than the map's own. Nodes that are down
// count too, since they may come back with the only copy of a shard.
FeatureLevel SharedFeatureLevel(const ClusterMap& map);

// Takes a map from before feature levels to the first level, after which the routers that wrote it refuse it. Throws,
// and leaves the map as it is, while any of those routers or their nodes still runs.
void UpgradeOldMap(MapStore& store, NodeAgents& agents, const std::string& router_id);

}  // namespace ringcache
