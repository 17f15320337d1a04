// The stats that INFO is made from, as metrics.
#pragma once

#include <span>
#include <string_view>

#include "common/cluster/cluster_map.h"
#include "common/link/stats.h"
#include "common/monitor/metrics.h"

namespace ringcache {

struct StatMetric {
  // With a label, this is a prefix that selects several stats, and the rest of each name is the label's value.
  std::string_view stat;
  std::string_view name;
  std::string_view help;
  double per_unit = 1;  // the stat is divided by this
  std::string_view label;
};

inline constexpr double kMicrosPerSecond = 1e6;

void ExposeStats(std::span<const StatMetric> rows, const Stats& stats, Metrics& metrics);

// The stats of FrontEnd::Report.
void ExposeClients(const Stats& stats, Metrics& metrics);

// The time that commands and event loops took.
void ExposeWork(const Stats& stats, Metrics& metrics);

// "primary", "replica" or "spare".
std::string RoleOf(const ClusterMap& map, const Member& node);
Metrics::Labels NodeLabels(const ClusterMap& map, const Member& node);

}  // namespace ringcache
