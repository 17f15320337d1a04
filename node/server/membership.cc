#include "node/server/membership.h"

#include <fmt/core.h>

#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <stdexcept>
#include <thread>

#include "common/base/log.h"
#include "common/base/wakeup.h"
#include "common/net/resolve.h"
#include "common/rpc/conversions.h"
#include "common/rpc/transport.h"
#include "proto/control.grpc.pb.h"

namespace ringcache {
namespace {

constexpr Millis kRejoinPause(100);
constexpr Millis kResolvePeriod(5000);
constexpr Millis kEpochWritePause(100);

// A router that is starting, stopping or restarting is no cause for a warning yet.
constexpr Millis kTimeWithoutRouter(1000);

}  // namespace

class Membership::Worker {
 public:
  Worker(std::vector<Address> names, Member self, Identity& identity, Events events)
      : names_(std::move(names)),
        self_(std::move(self)),
        identity_(identity),
        events_(std::move(events)),
        cluster_id_(identity.cluster_id()),
        epoch_(identity.epoch()) {}

  bool connected() const { return open_streams_ != 0; }

 private:
  struct Subscriber {
    std::atomic<bool> streaming = false;
    std::jthread thread;
  };

  void FindRouters(const std::stop_token& stop) {
    std::map<std::string, Subscriber> subscribers;  // by address
    do {
      std::set<std::string> found;
      for (const Address& name : names_) {
        const std::vector<Address> addresses = ResolveName(name);
        if (addresses.empty()) WarnOnce(name, {grpc::StatusCode::UNAVAILABLE, "the name has no address"});
        for (const Address& address : addresses) {
          found.insert(address.ToString());
          Subscriber& subscriber = subscribers[address.ToString()];
          if (subscriber.thread.joinable()) continue;
          subscriber.thread = std::jthread([this, address, &subscriber](const std::stop_token& unwanted) {
            Subscribe(address, subscriber.streaming, unwanted);
          });
        }
      }
      // While DNS is out, the last addresses are the best guess.
      std::erase_if(subscribers, [&](const auto& one) {
        return !found.empty() && !found.contains(one.first) && !one.second.streaming;
      });
    } while (Pause(stop, connected() ? kResolvePeriod : 5 * kRejoinPause));
  }

  void Subscribe(const Address& router, std::atomic<bool>& streaming, const std::stop_token& stop) {
    try {
      do {
        const grpc::Status status = ReadMaps(router, streaming, stop);
        if (!stop.stop_requested()) OnStreamEnd(router, status);
      } while (!expelled_ && Pause(stop, kRejoinPause));
    } catch (const std::exception& error) {
      const std::lock_guard lock(mutex_);
      if (!expelled_.exchange(true)) events_.on_expelled(error.what());
    }
  }

  grpc::Status ReadMaps(const Address& router, std::atomic<bool>& streaming, const std::stop_token& stop) {
    grpc::ClientContext context;
    const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
    const auto stub = v1::Membership::NewStub(OpenChannel(router));
    const auto stream = stub->Register(&context, Request());
    for (v1::ClusterMap message; stream->Read(&message);) {
      if (!streaming.exchange(true)) {
        ++open_streams_;
        log::Info("registered with the router at {}", router.ToString());
      }
      Accept(message);
    }
    if (streaming.exchange(false)) {
      const std::lock_guard lock(mutex_);
      quiet_until_ = SteadyNow() + kTimeWithoutRouter;
      warned_.clear();
      --open_streams_;
    }
    return stream->Finish();
  }

  v1::JoinRequest Request() {
    const std::lock_guard lock(mutex_);
    v1::JoinRequest request;
    *request.mutable_node() = ToProto(self_);
    request.mutable_node()->set_feature_level(OwnFeatureLevel());
    request.set_cluster_id(cluster_id_);
    request.set_epoch(epoch_);
    request.set_admitted(admitted_);
    return request;
  }

  void OnStreamEnd(const Address& router, const grpc::Status& status) {
    if (status.error_code() == grpc::StatusCode::ALREADY_EXISTS) throw Displaced();
    if (status.error_code() == grpc::StatusCode::NOT_FOUND) throw Forgotten();
    // A node that has been admitted keeps serving, in case a router with the right map comes back.
    if (status.error_code() == grpc::StatusCode::FAILED_PRECONDITION && !admitted_) {
      throw std::runtime_error(status.error_message());
    }
    if (status.error_code() == grpc::StatusCode::UNIMPLEMENTED) {
      return WarnOnce(router,
                      {status.error_code(),
                       fmt::format("if that is a router, it is from before feature levels; {}", kUpgradeByStopping)});
    }
    WarnOnce(router, status);
  }

  void WarnOnce(const Address& router, const grpc::Status& status) {
    const std::lock_guard lock(mutex_);
    const bool refused = status.error_code() == grpc::StatusCode::FAILED_PRECONDITION;
    if (!refused && (connected() || SteadyNow() < quiet_until_)) return;
    const std::string hint(CredentialsHint(status));
    if (!warned_.emplace(router.ToString() + hint, status.error_code()).second) return;
    log::Warning("no router at {} takes this node; trying until there is one: {}{}", router.ToString(),
                 status.error_message(), hint);
  }

  std::runtime_error Displaced() const {
    return std::runtime_error(fmt::format("another process has joined as node {}; was its --dir copied?", self_.id));
  }

  std::runtime_error Forgotten() const {
    return std::runtime_error(fmt::format("the cluster has forgotten node {}; start it again to join anew", self_.id));
  }

  // Each router sends each map, and the first to arrive counts.
  void Accept(const v1::ClusterMap& message) {
    const std::lock_guard lock(mutex_);
    if (!cluster_id_.empty() && message.cluster_id() != cluster_id_) {
      throw std::runtime_error("the routers of --join serve different clusters");
    }
    if (expelled_ || message.epoch() <= epoch_) return;
    const auto map = std::make_shared<const ClusterMap>(FromProto(message));
    const Member* const listed = map->FindNode(self_.id);
    if (listed == nullptr) throw Forgotten();
    if (listed->incarnation != self_.incarnation) throw Displaced();
    if (!admitted_) identity_.SetCluster(map->cluster_id);
    admitted_ = true;
    cluster_id_ = map->cluster_id;
    epoch_ = map->epoch;
    events_.on_map(map);
    epoch_raised_.Ring();
  }

  // On a thread of its own, since a failover must not wait for the disk.
  void RecordEpochs(const std::stop_token& stop) {
    for (bool running = true; running;) {
      running = epoch_raised_.Sleep(stop, std::chrono::hours(1));
      try {
        if (admitted_) identity_.SetEpoch(epoch_);
      } catch (const std::exception& error) {
        log::Warning("{}", error.what());
      }
      Pause(stop, kEpochWritePause);
    }
  }

  std::vector<Address> names_;
  Member self_;
  Identity& identity_;
  Events events_;

  std::mutex mutex_;
  std::string cluster_id_;
  std::atomic<uint64_t> epoch_;
  std::atomic<bool> admitted_ = false;
  std::atomic<bool> expelled_ = false;
  std::atomic<int> open_streams_ = 0;
  std::set<std::pair<std::string, grpc::StatusCode>> warned_;  // logged since a stream ended, by router and cause
  Instant quiet_until_ = SteadyNow() + kTimeWithoutRouter;

  Wakeup epoch_raised_;
  std::jthread recorder_{[this](const std::stop_token& stop) { RecordEpochs(stop); }};
  std::jthread finder_{[this](const std::stop_token& stop) { FindRouters(stop); }};
};

Membership::Membership(std::vector<Address> routers, Member self, Identity& identity, Events events)
    : worker_(std::make_unique<Worker>(std::move(routers), std::move(self), identity, std::move(events))) {}

Membership::~Membership() = default;

bool Membership::connected() const { return worker_->connected(); }

}  // namespace ringcache
