#include "tests/simulation/cluster/simulated_controller.h"

#include <exception>
#include <utility>

#include "common/base/log.h"
#include "router/control/map_changes.h"
#include "tests/simulation/cluster/cluster.h"

namespace ringcache::simulation {

SimulatedController::SimulatedController(Cluster& cluster, MapStore& store, Member self)
    : cluster_(cluster),
      store_(store),
      self_(std::move(self)),
      subscription_(store.Watch([this](const MapPointer&) { OnNews(); })) {
  Spawn(*CurrentProcess(), [this] { DecideForever(); });
  while (!TryStore([&] { RenewPresence(true); })) Sleep(100ms);
  Spawn(*CurrentProcess(), [this] {
    for (;; Sleep(500ms)) TryStore([&] { RenewPresence(false); });
  });
}

void SimulatedController::Request(const std::function<void(MapDraft&)>& edit) {
  std::vector<MapEvent> events;
  const auto edited = [&](const ClusterMap& map) {
    MapDraft draft(map, observations_);
    edit(draft);
    events = std::move(draft.events);
    return std::move(draft.map);
  };
  TryStore([&] {
    const MapChange change = ChangeMap(store_, edited);
    cluster_.RecordEvents(events, change.after->epoch);
  });
}

void SimulatedController::RenewPresence(bool starting) {
  while (true) {
    const MapPointer map = store_.Latest();
    const std::set<std::string> present = store_.Heartbeat(self_.id);
    ClusterMap next = WithRoutersPresent(starting ? WithRouter(*map, self_) : *map, self_, present);
    if (next.routers == map->routers) return;
    ++next.epoch;
    if (store_.CompareAndSwap(std::make_shared<const ClusterMap>(std::move(next)))) return;
  }
}

void SimulatedController::DecideForever() {
  while (true) {
    changed_.WaitFor(100ms, [&] { return news_; });
    news_ = false;
    const MapPointer map = store_.Latest();
    WatchNewNodes(*map);
    Decision decision =
        Decide(*map, observations_, timers_, std::chrono::floor<Millis>(CurrentProcess()->RunningTime()));
    const bool answered = TryStore([&] {
      if (!decision.next || store_.CompareAndSwap(std::make_shared<const ClusterMap>(std::move(*decision.next))))
        cluster_.RecordEvents(decision.events, map->epoch + (decision.next ? 1 : 0));
    });
    if (!answered) Sleep(100ms);
  }
}

void SimulatedController::WatchNewNodes(const ClusterMap& map) {
  for (const Member& node : map.nodes) {
    if (ObservationOf(node) != nullptr) continue;
    observations_[node.id] = {.state = {.incarnation = node.incarnation}};
    Spawn(*CurrentProcess(), [this, node] { Watch(node); });
  }
}

void SimulatedController::Watch(const Member& node) {
  for (; ObservationOf(node) != nullptr; Sleep(250ms)) ReadReports(node);
}

// A call that ends means death. After two seconds without a report the node is silent, and after four it is called
// anew.
void SimulatedController::ReadReports(const Member& node) {
  NodeServer& server = cluster_.node(node.id);
  Call<NodeReport> call(server.machine(), [&server](Responder<NodeReport>& out) { server.ServeReports(out); });
  const Process& router = *CurrentProcess();
  for (Duration heard = router.RunningTime(); router.RunningTime() - heard < 4s;) {
    const std::optional<NodeReport> report = call.Read(500ms);
    NodeObservation* const seen = ObservationOf(node);
    if (seen == nullptr) return;
    if (report ? report->state.incarnation != node.incarnation : call.finished()) return Judge(node, Health::kDead);
    if (report && report->state.epoch != 0) {
      heard = router.RunningTime();
      if (!SameButForStats(std::exchange(seen->state, report->state), report->state)) OnNews();
      Judge(node, Health::kAlive);
    } else if (router.RunningTime() - heard >= 2s) {
      Judge(node, Health::kSilent);
    }
  }
}

NodeObservation* SimulatedController::ObservationOf(const Member& node) {
  const auto found = observations_.find(node.id);
  return found != observations_.end() && found->second.state.incarnation == node.incarnation ? &found->second : nullptr;
}

void SimulatedController::Judge(const Member& node, Health health) {
  if (std::exchange(ObservationOf(node)->health, health) == health) return;
  log::Info("{} is {}", node.id, health == Health::kAlive ? "alive" : health == Health::kDead ? "dead" : "silent");
  OnNews();
}

void SimulatedController::OnNews() {
  news_ = true;
  changed_.NotifyAll();
}

}  // namespace ringcache::simulation
