// Feature levels let a cluster be upgraded one process at a time.
//
// Each version of ringcache has a highest level. Whatever an older process could not handle, such as a new command or
// a new kind of journal record, belongs to a new level, and stays off until the cluster map has that level. The map's
// level rises once every router and node in it has the new one, and it never falls. A process whose highest level is
// below the map's is refused.
//
// Ask for the level before producing something new, never before accepting it: the sender may have seen a later map.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ringcache {

using FeatureLevel = uint32_t;

// Of a map in format 1, and of the processes that wrote it. They cannot work with those of any later level.
inline constexpr FeatureLevel kBeforeFeatureLevels = 0;

inline constexpr FeatureLevel kFirstFeatureLevel = 1;
inline constexpr FeatureLevel kHighestFeatureLevel = 1;

// kHighestFeatureLevel, unless the failpoint "feature-level" makes this process claim another.
FeatureLevel OwnFeatureLevel();

// The sentence that refuses a process, such as "this node", whose level is below the cluster's.
std::string DescribeLowLevel(std::string_view who, FeatureLevel level, FeatureLevel cluster_level);

// What to do about a process from before feature levels.
inline constexpr std::string_view kUpgradeByStopping =
    "the two versions cannot work together: stop all routers and nodes, upgrade them, and start them again";

}  // namespace ringcache
