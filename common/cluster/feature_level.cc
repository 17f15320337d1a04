#include "common/cluster/feature_level.h"

#include <fmt/core.h>

#include "common/base/failpoint.h"

namespace ringcache {

FeatureLevel OwnFeatureLevel() {
  static const auto kClaimed = static_cast<FeatureLevel>(failpoint::Number("feature-level"));
  return kClaimed != 0 ? kClaimed : kHighestFeatureLevel;
}

std::string DescribeLowLevel(std::string_view who, FeatureLevel level, FeatureLevel cluster_level) {
  return fmt::format("the cluster is at feature level {}, but {} has only level {}: run a newer version of ringcache",
                     cluster_level, who, level);
}

}  // namespace ringcache
