// What is wrong with a cluster, or not yet done, in sentences that say what to do about it.
#pragma once

#include <string>
#include <vector>

#include "common/cluster/cluster_status.h"
#include "router/cli/output/report.h"

namespace ringcache {

// What keeps a change from finishing comes first. Empty if the cluster is healthy, has all its nodes and can be
// changed.
std::vector<std::string> Diagnose(const ClusterStatus& status);

// Before a change that leads to `after`: tells how many nodes will have to be started, and how.
void ReportNodesNeeded(const ClusterStatus& status, const ClusterMap& after, Report& report);

}  // namespace ringcache
