#include "router/server/status_page.h"

#include <fmt/format.h>

#include <functional>

#include "common/base/json_text.h"
#include "common/base/process.h"
#include "common/base/random.h"
#include "common/cluster/node_faults.h"
#include "common/monitor/stat_metrics.h"
#include "common/session/stats/latency.h"

namespace ringcache {
namespace {

constexpr std::string_view kPageHtml =
#include "router/server/status_page/page.html.inc"
    ;
constexpr std::string_view kPageStyle =
#include "router/server/status_page/page.css.inc"
    ;
constexpr std::string_view kPageScript =
#include "router/server/status_page/drawing.js.inc"
#include "router/server/status_page/page.js.inc"
    ;

template <class Range, class Write>
std::string JsonArray(const Range& items, Write write) {
  std::string text;
  for (const auto& item : items) text += fmt::format("{}{}", text.empty() ? "" : ",", write(item));
  return "[" + text + "]";
}

// Pinned databases are the slots from 16384 on.
std::string SlotsJson(const std::vector<SlotRange>& slots) {
  return JsonArray(slots, [](SlotRange range) { return fmt::format("[{},{}]", range.begin, range.end); });
}

std::string MoveJson(const SlotMove& move) {
  return fmt::format(R"({{"from":{},"to":{},"slots":{}}})", move.from, move.to, SlotsJson(move.slots));
}

std::string ShardJson(const ClusterStatus& status, const Shard& shard) {
  return fmt::format(R"({{"id":{},"served":{},"in_sync":{},"retiring":{},"successor":{},"slots":{}}})", shard.id,
                     !status.IsDown(shard), status.CopiesInSync(shard), shard.retiring, JsonString(shard.successor),
                     SlotsJson(status.map.SlotsOf(shard.id)));
}

std::string NodeJson(const ClusterStatus& status, const Member& node) {
  const Shard* const shard = status.map.ShardOf(node.id);
  const auto found = status.nodes.find(node.id);
  const bool up = found != status.nodes.end();
  const NodeState state = up ? found->second : NodeState();
  const auto faults = FaultsOf(state);
  return fmt::format(
      R"({{"id":{},"address":{},"zone":{},"host":{},"shard":{},"role":"{}","up":{},"in_sync":{},"draining":{},)"
      R"("fault":{},"keys":{},"used_memory":{},"maxmemory":{}}})",
      JsonString(node.id), JsonString(node.address.ToString()), JsonString(node.zone), JsonString(node.host),
      shard != nullptr ? std::to_string(shard->id) : "null", RoleOf(status.map, node), up,
      shard != nullptr && status.map.IsInSync(*shard, node.id), node.draining,
      JsonString(faults.empty() ? "" : faults.front()->label), state.keys, state.used_memory, state.maxmemory);
}

std::string TrafficJson(const Stats& clients, const Stats& keyspace) {
  std::array<int64_t, Latency::kBuckets> counts{};
  for (size_t bucket = 0; bucket < counts.size(); ++bucket) {
    for (const std::string_view kind : Latency::kKinds) counts[bucket] += clients[Latency::CountName(kind, bucket)];
  }
  return fmt::format(R"({{"millis":{},"clients":{},"commands":{},"errors":{},"hits":{},"misses":{},"evicted":{},)"
                     R"("latency_bounds_micros":[{}],"latency_counts":[{}]}})",
                     SteadyNow().time_since_epoch() / Millis(1), clients["connected_clients"],
                     clients["total_commands_processed"], clients["total_error_replies"], keyspace["keyspace_hits"],
                     keyspace["keyspace_misses"], keyspace["evicted_keys"], fmt::join(Latency::kBoundMicros, ","),
                     fmt::join(counts, ","));
}

}  // namespace

HttpResponse StatusPage() {
  const std::string nonce = RandomHex(32);
  return {
      200,
      fmt::format(fmt::runtime(kPageHtml), fmt::arg("nonce", nonce), fmt::arg("style", kPageStyle),
                  fmt::arg("script", kPageScript)),
      "text/html; charset=utf-8",
      fmt::format("Content-Security-Policy: default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; "
                  "img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'\r\n",
                  nonce)};
}

HttpResponse StatusJson(const ClusterStatus& status, std::string_view router_id, const Stats& clients,
                        const Stats& keyspace) {
  const ClusterMap& map = status.map;
  const auto router_json = [](const Member& router) {
    return fmt::format(R"({{"id":{},"address":{}}})", JsonString(router.id), JsonString(router.address.ToString()));
  };
  return {200,
          fmt::format(
              R"({{"version":"{}","router":{},"cluster":{},"epoch":{},"healthy":{},"store_fault":{},"replicas":{},)"
              R"("missing_nodes":{},"faults":{},"routers":{},"shards":{},)"
              R"("nodes":{},"pending":{},"moving":{},"traffic":{}}})",
              Version(), JsonString(router_id), JsonString(map.cluster_id), map.epoch, status.healthy(),
              JsonString(status.store_fault), map.shape.replicas, status.MissingNodes(),
              JsonArray(FaultTexts(status), JsonString), JsonArray(map.routers, router_json),
              JsonArray(map.shards, std::bind_front(ShardJson, std::cref(status))),
              JsonArray(map.nodes, std::bind_front(NodeJson, std::cref(status))),
              JsonArray(map.PendingMoves(), MoveJson), JsonArray(map.moves, MoveJson), TrafficJson(clients, keyspace)),
          "application/json"};
}

}  // namespace ringcache
