#include "common/monitor/stat_metrics.h"

#include <cmath>

#include "common/session/stats/latency.h"

namespace ringcache {
namespace {

constexpr StatMetric kClientMetrics[] = {
    {"calls:", "commands_total", "Commands that were run or routed, as INFO commandstats counts them.", 1, "command"},
    {"failed:", "commands_failed_total", "Commands that ran and were answered with an error.", 1, "command"},
    {"rejected:", "commands_rejected_total", "Commands that were refused before they ran.", 1, "command"},
    {"errors:", "error_replies_total", "Error replies, by their first word.", 1, "code"},
    {"acl_access_denied_", "access_denied_total", "Wrong passwords, and what an ACL forbade.", 1, "reason"},
    {"connected_clients", "clients_connected", "Open connections of clients."},
    {"maxclients_max", "clients_limit", "The setting maxclients."},
    {"pubsub_clients", "clients_subscribed", "Clients that have subscriptions."},
    {"total_connections_received", "connections_accepted_total", "Connections of clients that were accepted."},
    {"rejected_connections", "connections_rejected_total", "Connections that were refused because of maxclients."},
    {"client_query_buffer_limit_disconnections", "connections_over_input_limit_total",
     "Clients that were closed for sending too much."},
    {"client_output_buffer_limit_disconnections", "connections_over_output_limit_total",
     "Clients that were closed for leaving too many pushes unread."},
    {"evicted_clients", "connections_evicted_total", "Clients that were closed because others needed their memory."},
    {"mem_clients_normal", "client_memory_bytes", "What clients' requests and replies take of client-memory."},
    {"clients_waiting_for_memory", "clients_waiting_for_memory", "Clients whose requests or replies wait for that."},
    {"total_net_input_bytes", "client_received_bytes_total", "Bytes from clients."},
    {"total_net_output_bytes", "client_sent_bytes_total", "Bytes to clients."},
};

constexpr StatMetric kWorkMetrics[] = {
    {"micros:", "command_run_seconds_total",
     "Time that this process spent running commands; an estimate for quick ones.", kMicrosPerSecond, "command"},
    {"eventloop_duration_max", "event_loop_longest_turn_seconds",
     "The longest that an event loop has worked without a pause.", kMicrosPerSecond},
};

void ExposeLatency(const Stats& stats, Metrics& metrics) {
  for (const std::string_view kind : Latency::kKinds) {
    std::vector<Metrics::Bucket> buckets;
    for (size_t i = 0; i < Latency::kBuckets; ++i) {
      const bool last = i == Latency::kBoundMicros.size();
      buckets.push_back(
          {last ? INFINITY : Latency::kBoundMicros[i] / kMicrosPerSecond, stats[Latency::CountName(kind, i)]});
    }
    metrics.AddHistogram(
        "command_duration_seconds",
        "From the start of a command until its reply is written. Sampled under load; no blocking commands.", buckets,
        static_cast<double>(stats[Latency::SumName(kind)]) / kMicrosPerSecond, {{"kind", std::string(kind)}});
  }
}

}  // namespace

void ExposeStats(std::span<const StatMetric> rows, const Stats& stats, Metrics& metrics) {
  const auto& all = stats.all();
  for (const StatMetric& row : rows) {
    if (row.label.empty()) {
      metrics.Add(row.name, row.help, static_cast<double>(stats[row.stat]) / row.per_unit);
      continue;
    }
    for (auto one = all.lower_bound(row.stat); one != all.end() && one->first.starts_with(row.stat); ++one) {
      metrics.Add(row.name, row.help, static_cast<double>(one->second) / row.per_unit,
                  {{row.label, one->first.substr(row.stat.size())}});
    }
  }
}

void ExposeClients(const Stats& stats, Metrics& metrics) {
  // Prometheus sees no rise in a counter that first appears above zero, and alerts watch these.
  Stats all = stats;
  for (const char* name : {"errors:ERR", "errors:OOM", "errors:CLUSTERDOWN"}) all.Add(name, int64_t{0});
  ExposeStats(kClientMetrics, all, metrics);
  ExposeLatency(stats, metrics);
}

void ExposeWork(const Stats& stats, Metrics& metrics) { ExposeStats(kWorkMetrics, stats, metrics); }

std::string RoleOf(const ClusterMap& map, const Member& node) {
  const Shard* const shard = map.ShardOf(node.id);
  return shard == nullptr ? "spare" : shard->primary == node.id ? "primary" : "replica";
}

Metrics::Labels NodeLabels(const ClusterMap& map, const Member& node) {
  const Shard* const shard = map.ShardOf(node.id);
  return {{"cluster_id", map.cluster_id},
          {"node_id", node.id},
          {"shard", shard != nullptr ? std::to_string(shard->id) : ""},
          {"role", RoleOf(map, node)},
          {"node_zone", node.zone}};
}

}  // namespace ringcache
