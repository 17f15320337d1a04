#include "node/server/agent.h"

#include <condition_variable>
#include <future>
#include <mutex>

#include "common/rpc/conversions.h"
#include "common/rpc/transport.h"
#include "proto/control.grpc.pb.h"

namespace ringcache {
namespace {

constexpr Millis kReportPeriod(250);

}  // namespace

// A synchronous handler can only poll for its cancellation, so none waits longer than a report's period at a time.
class Agent::Service final : public v1::Agent::Service {
 public:
  Service(const Address& address, uint64_t incarnation, ClusterNode& node, const std::vector<grpc::Service*>& further)
      : incarnation_(incarnation), node_(node), state_{.incarnation = incarnation}, server_(address, {this}, further) {}

  ~Service() override {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    changed_.notify_all();
  }

  grpc::Status Describe(grpc::ServerContext* context, const v1::DescribeRequest* request,
                        v1::NodeState* reply) override {
    auto promise = std::make_shared<std::promise<NodeState>>();
    std::future<NodeState> stats = promise->get_future();
    node_.runner().loop().Post([promise, &engine = node_.runner().engine()] {
      promise->set_value({.keys = engine.keyspace().GrandTotals().keys,
                          .used_memory = engine.memory().used(),
                          .maxmemory = engine.memory().limit()});
    });
    const bool fresh = stats.wait_for(2 * kReportPeriod) == std::future_status::ready;

    std::unique_lock lock(mutex_);
    while (!changed_.wait_for(lock, kReportPeriod, [&] { return stopping_ || state_.epoch >= request->min_epoch(); })) {
      if (context->IsCancelled()) return grpc::Status::CANCELLED;
    }
    *reply = ToProto(WithStalls(state_));
    if (!fresh) return grpc::Status::OK;
    const NodeState now = stats.get();
    reply->set_keys(now.keys);
    reply->set_used_memory(now.used_memory);
    reply->set_maxmemory(now.maxmemory);
    return grpc::Status::OK;
  }

  grpc::Status Pulse(grpc::ServerContext* /*context*/, const v1::PulseRequest* /*request*/,
                     v1::PulseReply* reply) override {
    reply->set_incarnation(incarnation_);
    reply->set_busy_millis(BusyMillis());
    return grpc::Status::OK;
  }

  grpc::Status Watch(grpc::ServerContext* /*context*/, const v1::PulseRequest* /*request*/,
                     grpc::ServerWriter<v1::NodeReport>* stream) override {
    v1::NodeReport report;
    uint64_t reported = 0;
    do {
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, kReportPeriod, [&] { return stopping_ || version_ != reported; });
      if (stopping_) break;
      reported = version_;
      const NodeState state = state_;
      lock.unlock();
      *report.mutable_state() = ToProto(WithStalls(state));
      report.set_busy_millis(BusyMillis());
    } while (stream->Write(report));
    return grpc::Status::CANCELLED;
  }

  uint16_t port() const { return server_.port(); }

  void Publish(NodeState state) {
    state.incarnation = incarnation_;
    const std::lock_guard lock(mutex_);
    const bool news = !SameButForStats(state, state_);
    state_ = std::move(state);
    if (!news) return;
    ++version_;
    changed_.notify_all();
  }

 private:
  // An engine that waits for its disk publishes nothing.
  NodeState WithStalls(NodeState state) const {
    node_.runner().DescribeStalls(state);
    return state;
  }

  uint64_t BusyMillis() const { return std::chrono::duration_cast<Millis>(node_.BusyFor()).count(); }

  uint64_t incarnation_;
  ClusterNode& node_;
  std::mutex mutex_;
  std::condition_variable changed_;
  NodeState state_;
  uint64_t version_ = 1;
  bool stopping_ = false;
  RpcServer server_;
};

Agent::Agent(const Address& address, uint64_t incarnation, ClusterNode& node,
             const std::vector<grpc::Service*>& further)
    : service_(std::make_unique<Service>(address, incarnation, node, further)) {}

Agent::~Agent() = default;

uint16_t Agent::port() const { return service_->port(); }

void Agent::Publish(const NodeState& state) { service_->Publish(state); }

}  // namespace ringcache
