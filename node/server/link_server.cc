#include "node/server/link_server.h"

#include <algorithm>

#include "node/server/router_link.h"

namespace ringcache {

LinkServer::LinkServer(EngineRunner& runner, ShardRole& role, std::function<void()> changed)
    : runner_(runner),
      role_(role),
      changed_(std::move(changed)),
      tick_timer_(runner.loop()),
      retry_timer_(runner.loop()) {
  tick_timer_.Every(std::chrono::seconds(1), [this] { Tick(); });
}

LinkServer::~LinkServer() {
  changed_ = [] {};
  for (const auto& link : links_) link->Close();
}

void LinkServer::Follow(const ClusterMap& map, const Member& self) {
  expected_ = {.cluster_id = map.cluster_id, .incarnation = self.incarnation};
  budget_.set_limit(BufferBudget::LimitForNode(engine().memory().limit()));
}

// The oldest connections without a handshake are closed first, so that silent callers cannot lock a router out.
void LinkServer::Accept(OwnedStream stream) {
  constexpr size_t kMostUngreeted = 512;
  std::erase_if(links_, [](const auto& link) { return link->closed() && !link->hello(); });
  const auto is_ungreeted = [](const auto& link) { return !link->hello(); };
  if (static_cast<size_t>(std::ranges::count_if(links_, is_ungreeted)) >= kMostUngreeted)
    (*std::ranges::find_if(links_, is_ungreeted))->Close();
  links_.push_back(std::make_shared<RouterLink>(*this, std::move(stream)));
}

std::string_view LinkServer::Admit(const link::Hello& hello) {
  if (hello.version != link::kVersion) return "the node speaks another version of the link protocol";
  if (hello.cluster_id != expected_.cluster_id) return "the node belongs to another cluster";
  if (hello.incarnation != expected_.incarnation) return "another process has this address now";
  if (refusing_) return "the node is handing over or stopping";
  uint64_t& latest = latest_attempts_[hello.origin];
  if (hello.attempt <= latest) return "a newer link has replaced this one";
  latest = hello.attempt;
  for (const auto& link : links_) {
    if (link->hello() && link->hello()->origin == hello.origin) link->Close();
  }
  return {};
}

void LinkServer::SayGoodbye() {
  if (std::exchange(refusing_, true)) return;
  for (const auto& link : links_) link->SayGoodbye();
}

bool LinkServer::empty() const {
  return std::ranges::none_of(links_, [](const auto& link) { return link->hello() && !link->closed(); });
}

std::vector<std::string> LinkServer::LinkedRouters() const {
  std::map<std::string_view, uint32_t> loops;
  std::vector<std::string> routers;
  for (const auto& link : links_) {
    const auto& hello = link->hello();
    if (hello && link->serving() && ++loops[hello->router] == hello->loops) routers.push_back(hello->router);
  }
  std::ranges::sort(routers);
  return routers;
}

void LinkServer::RetryLater() {
  if (retry_ != Retry::kNone) return;
  retry_ = Retry::kByTimer;
  retry_timer_.After(Millis(1), [this] { RetryWaiting(); });
}

// It may have ended a lock that others wait for, or have to wait itself.
void LinkServer::OnPartRequest() {
  if (retry_ == Retry::kByTimer) RetryNow();
  if (engine().participant().has_waiting()) RetryLater();
}

void LinkServer::RetryNow() {
  if (std::exchange(retry_, Retry::kAtOnce) != Retry::kAtOnce) retry_timer_.After({}, [this] { RetryWaiting(); });
}

// Blocked clients are served first. The links follow, starting with a different one each time.
void LinkServer::RetryWaiting() {
  retry_ = Retry::kNone;
  engine().BeginBatch();
  engine().FollowUp();
  ++retries_;
  for (size_t i = 0; i < links_.size(); ++i) {
    RequestRunner* const requests = links_[(retries_ + i) % links_.size()]->requests();
    if (requests == nullptr) continue;
    requests->RetryWaiting();
    if (requests->has_waiting()) RetryLater();
  }
  // Last, so that the requests that waited for a lock run before another batch takes it.
  if (engine().participant().has_waiting()) engine().participant().RetryWaiting();
  if (engine().participant().has_waiting()) RetryLater();
}

void LinkServer::Tick() {
  for (const auto& link : links_) link->Tick();
  std::erase_if(links_, [](const auto& link) { return link->closed(); });
  batch_.Clear();
}

}  // namespace ringcache
