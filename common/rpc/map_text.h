// The cluster map as it is stored: its protobuf message, as JSON for a file and in binary where size counts.
#pragma once

#include <string>

#include "common/cluster/cluster_map.h"

namespace ringcache {

// Each throws if the map's feature level is above this process's.
std::string MapToText(const ClusterMap& map);
std::string MapToBytes(const ClusterMap& map);

// Each throws if the map is damaged or of a newer format.
ClusterMap MapFromText(const std::string& text);
ClusterMap MapFromBytes(const std::string& bytes);

}  // namespace ringcache
