#include "router/control/node_agents.h"

#include <condition_variable>
#include <latch>
#include <map>
#include <mutex>

#include "common/rpc/conversions.h"
#include "common/rpc/transport.h"
#include "proto/control.grpc.pb.h"

namespace ringcache {
namespace {

constexpr Millis kTimeout(1000);

template <class Request, class Response>
struct Exchange {
  Exchange() { SetTimeout(context, kTimeout); }

  grpc::ClientContext context;
  Request request;
  Response response;
};

}  // namespace

class NodeAgents::Calls {
 public:
  ~Calls() {
    std::unique_lock lock(mutex_);
    idle_.wait(lock, [&] { return under_way_ == 0; });
  }

  // Counts a call as under way, until End is called.
  std::shared_ptr<v1::Agent::Stub> Begin(const Member& node) {
    const std::lock_guard lock(mutex_);
    ++under_way_;
    auto& [incarnation, stub] = stubs_[node.id];
    if (!stub || incarnation != node.incarnation) stub = v1::Agent::NewStub(OpenChannel(node.admin_address));
    incarnation = node.incarnation;
    return stub;
  }

  void End() {
    const std::lock_guard lock(mutex_);
    if (--under_way_ == 0) idle_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable idle_;
  size_t under_way_ = 0;
  std::map<std::string, std::pair<uint64_t, std::shared_ptr<v1::Agent::Stub>>> stubs_;  // by node id
};

NodeAgents::NodeAgents() : calls_(std::make_unique<Calls>()) {}
NodeAgents::~NodeAgents() = default;

ClusterStatus NodeAgents::Poll(const ClusterMap& map, uint64_t min_epoch, const Observations& known) {
  std::vector<Exchange<v1::DescribeRequest, v1::NodeState>> exchanges(map.nodes.size());
  std::latch unanswered(std::ssize(exchanges));
  for (size_t i = 0; i < exchanges.size(); ++i) {
    const auto seen = known.find(map.nodes[i].id);
    if (seen != known.end() && seen->second.health == Health::kSilent &&
        seen->second.state.incarnation == map.nodes[i].incarnation) {
      unanswered.count_down();
      continue;
    }
    auto& [context, request, response] = exchanges[i];
    request.set_min_epoch(min_epoch);
    calls_->Begin(map.nodes[i])
        ->async()
        ->Describe(&context, &request, &response, [&, calls = calls_.get()](const grpc::Status&) {
          unanswered.count_down();
          calls->End();
        });
  }
  unanswered.wait();
  ClusterStatus status{map};
  for (size_t i = 0; i < exchanges.size(); ++i) {
    const NodeState state = FromProto(exchanges[i].response);
    if (state.incarnation == map.nodes[i].incarnation) status.nodes[map.nodes[i].id] = state;
  }
  return status;
}

bool NodeAgents::IsAlive(const Member& node) {
  Exchange<v1::PulseRequest, v1::PulseReply> exchange;
  calls_->Begin(node)->Pulse(&exchange.context, exchange.request, &exchange.response);
  calls_->End();
  return exchange.response.incarnation() == node.incarnation;
}

void NodeAgents::AskHowLongBusy(const Member& node, std::function<void(Millis)> answered) {
  auto exchange = std::make_shared<Exchange<v1::PulseRequest, v1::PulseReply>>();
  const auto done = [calls = calls_.get(), exchange, incarnation = node.incarnation,
                     answered = std::move(answered)](const grpc::Status&) {
    if (exchange->response.incarnation() == incarnation) answered(Millis(exchange->response.busy_millis()));
    calls->End();
  };
  calls_->Begin(node)->async()->Pulse(&exchange->context, &exchange->request, &exchange->response, done);
}

}  // namespace ringcache
