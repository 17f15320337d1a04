// The page at / and the JSON that it polls. Its HTML, style and script are the files in status_page/.
#pragma once

#include <string_view>

#include "common/cluster/cluster_status.h"
#include "common/link/stats.h"
#include "common/monitor/http_message.h"

namespace ringcache {

HttpResponse StatusPage();

// `clients` is from this router's front ends, and `keyspace` from all primaries.
HttpResponse StatusJson(const ClusterStatus& status, std::string_view router_id, const Stats& clients,
                        const Stats& keyspace);

}  // namespace ringcache
