#include "tests/simulation/cluster/node_server.h"

#include <exception>
#include <utility>

#include "common/base/log.h"
#include "common/net/protection.h"
#include "node/engine/inspection/digest_scan.h"
#include "node/server/cluster_node.h"
#include "tests/simulation/cluster/cluster.h"

namespace ringcache::simulation {

// What one process of the node has in its memory.
class NodeServer::Instance final : private ClusterNode::Host {
 public:
  Instance(NodeServer& server, const Member& self)
      : server_(server),
        self_(self),
        node_(loop_, clock_, self, JournalFiles("/data", server.disk_), server.cluster_.options().persistence, *this),
        listener_(loop_, self.address),
        state_{.incarnation = self.incarnation} {}

  void Run() {
    node_.Load();
    loaded_ = true;
    for (RouterServer& router : server_.cluster_.routers())
      Spawn(*CurrentProcess(), [&router, membership = membership_] { StayRegistered(router, *membership); });
    loop_.Run();
  }

  // The threads that read maps outlive it by a moment.
  void Detach() { membership_->node = nullptr; }

  bool Leave() {
    if (loaded_) loop_.Post([this] { node_.Leave(); });
    return loaded_;
  }

  uint64_t version() const { return version_; }

  NodeReport Report() {
    NodeReport report{state_, node_.BusyFor()};
    node_.runner().DescribeStalls(report.state);
    // All nodes share the real heap, so its size says nothing about this one.
    report.state.used_memory = 1000 * state_.keys;
    return report;
  }

  std::optional<NodeContents> Inspect() {
    if (loop_.BusyFor() != Micros()) return std::nullopt;
    Keyspace& keyspace = node_.runner().engine().keyspace();
    std::vector<KeySpan> spans;
    for (SlotId slot = 0; slot < kSlotCount; ++slot) {
      if (!keyspace.keys(slot).empty()) spans.push_back({slot});
    }
    DigestScan scan(keyspace, spans);
    while (scan.Step()) {
    }
    NodeContents contents{node_.runner().pipeline().position()};
    for (size_t i = 0; i < spans.size(); ++i) contents.digests[spans[i].slot] = scan.digests()[i].sum;
    return contents;
  }

  std::optional<Stats> ReadStats() {
    if (!loaded_ || loop_.BusyFor() != Micros()) return std::nullopt;
    Stats stats;
    node_.runner().engine().Report(stats);
    return stats;
  }

 private:
  struct Membership {
    Instance* node;  // null once it has stopped
    int open_calls = 0;
    uint64_t epoch = 0;
  };

  static void StayRegistered(RouterServer& router, Membership& membership) {
    for (; membership.node != nullptr; Sleep(100ms)) {
      Call<MapPointer> call(router.machine(),
                            [&router, self = membership.node->self_, admitted = membership.epoch != 0](
                                Responder<MapPointer>& out) { router.ServeNode(self, admitted, out); });
      bool open = false;
      MapFeed::Read(call, [&](const MapPointer& map) {
        if (!std::exchange(open, true)) ++membership.open_calls;
        if (membership.node == nullptr || map->epoch <= membership.epoch) return;
        membership.epoch = map->epoch;
        membership.node->Follow(map);
      });
      if (open) --membership.open_calls;
    }
  }

  void Follow(const MapPointer& map) {
    loop_.Post([this, map] {
      if (map->FindNode(self_.id)->incarnation != self_.incarnation) return OnStopped("another process has its id");
      node_.Follow(map);
    });
  }

  void OnAdmitted() override {
    listener_.Accept([this](Descriptor socket) { node_.Accept(ClusterProtection().Adopt(loop_, std::move(socket))); });
  }

  void OnState(const NodeState& state) override {
    if (SameButForStats(std::exchange(state_, state), state)) return;
    ++version_;
    server_.state_changed_.NotifyAll();
  }

  void OnStopped(const std::string& fault) override {
    log::Info("stopping{}{}", fault.empty() ? "" : ": ", fault);
    loop_.Stop();
  }

  bool HearsRouters() const override { return membership_->open_calls != 0; }

  NodeServer& server_;
  Member self_;
  EventLoop loop_;
  ShardClock clock_;
  ClusterNode node_;
  Listener listener_;
  NodeState state_;
  uint64_t version_ = 0;  // rises when the state has news for the routers
  bool loaded_ = false;
  std::shared_ptr<Membership> membership_ = std::make_shared<Membership>(Membership{this});
};

void NodeServer::Main() {
  const ClusterOptions& options = cluster_.options();
  // A restarted node may or may not get its old port.
  const Member self{.id = name(),
                    .incarnation = SecureRandom(),
                    .address = {name(), OneOf<uint16_t>({7000, 7001})},
                    .options = options.node_settings,
                    .host = name()};
  log::Info("starting");
  incarnations_.push_back(self.incarnation);
  CurrentProcess()->OnEnd([this, incarnation = self.incarnation, failures = disk_.failures(),
                           keeps_log = options.persistence != Persistence::kOff] {
    running_ = nullptr;
    if (!keeps_log) OnDataLost();
    if (disk_.failures() != failures) cluster_.losses().OnEndAfterDiskFailure(incarnation);
  });
  auto instance = std::make_unique<Instance>(*this, self);
  running_ = instance.get();
  try {
    instance->Run();
  } catch (const std::exception& error) {
    log::Error("exiting: {}", error.what());
    if (!disk_.failing()) cluster_.Fail(fmt::format("{} has exited with an error: {}", name(), error.what()));
  }
  running_ = nullptr;
  instance->Detach();
}

bool NodeServer::RequestStop() { return running_ != nullptr && running_->Leave(); }

void NodeServer::OnPowerCut() {
  disk_.LosePower();
  if (cluster_.options().persistence != Persistence::kAlways) OnDataLost();
}

void NodeServer::LoseJournal(Duration downtime) {
  disk_.Erase();
  OnDataLost();
  Kill(downtime);
}

void NodeServer::OnDataLost() {
  for (const uint64_t incarnation : std::exchange(incarnations_, {})) cluster_.losses().OnDataLost(incarnation);
}

std::optional<NodeReport> NodeServer::Report() const {
  return running_ != nullptr ? std::optional(running_->Report()) : std::nullopt;
}

std::optional<NodeContents> NodeServer::Inspect() const {
  return running_ != nullptr ? running_->Inspect() : std::nullopt;
}

std::optional<Stats> NodeServer::ReadStats() const {
  return running_ != nullptr ? running_->ReadStats() : std::nullopt;
}

void NodeServer::ServeReports(Responder<NodeReport>& out) {
  while (running_ != nullptr && !out.cancelled()) {
    const uint64_t reported = running_->version();
    out.Write(running_->Report());
    state_changed_.WaitFor(250ms, [&] { return running_ == nullptr || running_->version() != reported; });
  }
}

}  // namespace ringcache::simulation
