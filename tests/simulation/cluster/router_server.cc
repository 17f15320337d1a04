#include "tests/simulation/cluster/router_server.h"

#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "common/base/log.h"
#include "common/net/protection.h"
#include "router/control/map_changes.h"
#include "router/routing/router.h"
#include "tests/simulation/cluster/cluster.h"
#include "tests/simulation/cluster/simulated_controller.h"

namespace ringcache::simulation {

// What one process of the router has in its memory. It is put together as RouterProcess is, and never destroyed.
class RouterServer::Instance final : private ControlPlane {
 public:
  Instance(Cluster& cluster, const Address& address)
      : cluster_(cluster),
        store_(cluster.store()),
        loops_(cluster.options().loops),
        listener_(std::in_place, loops_.front(), address),
        group_({.address = address}) {
    while (!TryStore([&] { store_.Load(); })) Sleep(100ms);
    for (EventLoop& loop : loops_) {
      Router& router = routers_.emplace_back(group_, loop, static_cast<ControlPlane&>(*this), scripts_,
                                             cluster.options().router_settings);
      subscriptions_.push_back(
          store_.Watch([&loop, &router](const MapPointer& map) { loop.Post([&router, map] { router.Follow(map); }); }));
    }
    subscriptions_.push_back(store_.Watch([this](const MapPointer& map) { feed_.Publish(map); }));
    const Member self{.id = group_.server_info().RouterId(),
                      .incarnation = SecureRandom(),
                      .address = address,
                      .admin_address = address};
    controller_.emplace(cluster, store_, self);
  }

  SimulatedController& controller() { return *controller_; }

  void Run() {
    loops_.front().Post([this] {
      listener_->Accept([this](Descriptor socket) { group_.Distribute(std::move(socket), no_protection_); });
    });
    for (EventLoop& loop : loops_) Spawn(*CurrentProcess(), [&loop] { loop.Run(); });
    changed_.Wait([&] { return stopping_; });
    loops_.front().Post([this] {
      listener_.reset();
      group_.Drain([process = CurrentProcess()] { process->End(); });
    });
    Sleep(2s);
  }

  void Stop() {
    stopping_ = true;
    changed_.NotifyAll();
  }

  void ServeNode(const Member& node, bool admitted, Responder<MapPointer>& out) {
    const auto with_node = [&](const ClusterMap& map) { return out.cancelled() ? map : WithNode(map, node); };
    // A process that was in the map and no longer is has been replaced. It is sent the map, and stops when it sees
    // that.
    const auto register_node = [&] {
      if (admitted) {
        store_.Load();
      } else {
        ChangeMap(store_, with_node);
      }
    };
    const Member* const listed = store_.Latest()->FindNode(node.id);
    if ((listed != nullptr && listed->incarnation == node.incarnation) || TryStore(register_node)) feed_.Serve(out);
  }

 private:
  void Configure(SettingsEdit edit, std::function<void(const std::string&)> done) override {
    Spawn(*CurrentProcess(), [this, edit = std::move(edit), done = std::move(done)] {
      const auto edited = [&](ClusterMap map) {
        edit(map.settings);
        return map;
      };
      done(TryStore([&] { ChangeMap(store_, edited); }) ? "" : "the store has failed");
    });
  }

  void AskWhetherBusy(const Member& node, std::function<void()> busy) override {
    NodeServer& server = cluster_.node(node.id);
    Spawn(*CurrentProcess(), [&server, incarnation = node.incarnation, busy = std::move(busy)] {
      const auto report =
          Ask<NodeReport>(server.machine(), [&server] { return server.Report().value_or(NodeReport()); });
      if (report && report->state.incarnation == incarnation && report->busy >= NodeLink::kTickPeriod) busy();
    });
  }

  Cluster& cluster_;
  StoreClient store_;
  std::deque<EventLoop> loops_;
  std::optional<Listener> listener_;
  Protection no_protection_;
  FrontEndGroup group_;
  ScriptMirror scripts_;
  std::deque<Router> routers_;
  MapFeed feed_;
  std::vector<MapStore::Subscription> subscriptions_;
  std::optional<SimulatedController> controller_;
  bool stopping_ = false;
  Condition changed_;
};

void RouterServer::Main() {
  log::Info("starting");
  CurrentProcess()->OnEnd([this] { running_ = nullptr; });
  running_ = new Instance(cluster_, address());
  running_->Run();
}

bool RouterServer::RequestStop() {
  if (running_ != nullptr) running_->Stop();
  return running_ != nullptr;
}

void RouterServer::Request(std::function<void(MapDraft&)> edit) {
  if (running_ == nullptr) return;
  Spawn(*machine().process,
        [&controller = running_->controller(), edit = std::move(edit)] { controller.Request(edit); });
}

void RouterServer::ServeNode(const Member& node, bool admitted, Responder<MapPointer>& out) {
  if (running_ != nullptr) running_->ServeNode(node, admitted, out);
}

}  // namespace ringcache::simulation
