#include "tests/simulation/cluster/cluster.h"

#include <algorithm>
#include <map>
#include <utility>

#include "common/base/log.h"
#include "router/control/controller.h"
#include "router/control/map_changes.h"

namespace ringcache::simulation {

Cluster::Cluster(ClusterOptions options, Result& result) : options_(std::move(options)), result_(result) {
  ClusterMap first = NewCluster(options_.shape, "simulated", SecureRandom());
  first.epoch = 1;
  store_.map.Publish(std::make_shared<const ClusterMap>(std::move(first)));
  store_.on_change = [this] {
    losses_.OnMapChanged();
    on_map_change();
  };
  while (routers_.size() < options_.routers) routers_.emplace_back(*this, fmt::format("router{}", routers_.size() + 1));
  while (nodes_.size() < options_.nodes) nodes_.emplace_back(*this, fmt::format("node{}", nodes_.size() + 1));
}

NodeServer& Cluster::node(const std::string& id) { return *std::ranges::find(nodes_, id, &NodeServer::name); }

bool Cluster::Settled() const {
  ClusterStatus status{*map()};
  for (const NodeServer& node : nodes_) {
    const std::optional<NodeReport> report = node.Report();
    if (!report || report->state.epoch != status.map.epoch || report->state.disk_failed) return false;
    if (report->state.proposal || report->state.linked_routers.size() != routers_.size()) return false;
    status.nodes[node.name()] = report->state;
  }
  return status.settled();
}

bool Cluster::CompareCopies() {
  const MapPointer stored = map();
  std::map<std::string, NodeContents> held;
  for (const Shard& shard : stored->shards) {
    for (const Copy& copy : shard.in_sync) {
      std::optional<NodeContents> contents = node(copy.node).Inspect();
      if (!contents) return false;
      held[copy.node] = std::move(*contents);
      if (held[copy.node].position != held[shard.in_sync.front().node].position) return false;
    }
  }
  for (const auto& [id, contents] : held) {
    const Shard& shard = *stored->ShardOf(id);
    if (contents.digests != held[shard.primary].digests)
      Fail(fmt::format("the keys of {} differ from those of its primary, {}", id, shard.primary));
    for (const auto& [slot, digest] : contents.digests) {
      if (stored->owners[slot] != shard.id)
        Fail(fmt::format("{} has keys in slot {}, which it does not own", id, slot));
    }
  }
  return true;
}

std::optional<Stats> Cluster::SumOfStats() const {
  Stats sum;
  for (const NodeServer& node : nodes_) {
    const std::optional<Stats> stats = node.ReadStats();
    if (!stats) return std::nullopt;
    sum.Add(*stats);
  }
  return sum;
}

// An event is counted by its kind, and by its text without the numbers.
void Cluster::RecordEvents(const std::vector<MapEvent>& events, uint64_t epoch) {
  LogEvents(events, epoch);
  for (const MapEvent& event : events) {
    std::string text = event.text;
    std::erase_if(text, [](char c) { return c >= '0' && c <= '9'; });
    ++result_.counts[fmt::format("map event of kind {}: {}", static_cast<int>(event.kind), text)];
  }
}

void Cluster::Fail(const std::string& what) {
  log::Error("FAILURE: {}", what);
  result_.failures.push_back(what);
}

}  // namespace ringcache::simulation
