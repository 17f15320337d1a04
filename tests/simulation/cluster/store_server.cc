#include "tests/simulation/cluster/store_server.h"

#include <stdexcept>
#include <utility>

#include "common/base/log.h"

namespace ringcache::simulation {

StoreClient::StoreClient(StoreServer& server) : server_(server) {
  Spawn(*CurrentProcess(), [this] {
    for (;; Sleep(100ms)) {
      Call<MapPointer> call(server_.machine, [&feed = server_.map](Responder<MapPointer>& out) { feed.Serve(out); });
      MapFeed::Read(call, [&](const MapPointer& map) { Announce(map); });
    }
  });
}

template <class Answer>
Answer StoreClient::Request(const std::function<Answer()>& answer) {
  std::optional<Answer> reply = Ask<Answer>(server_.machine, answer);
  if (!reply) throw std::runtime_error("the store does not answer");
  return std::move(*reply);
}

MapPointer StoreClient::Load() {
  MapPointer map = Request<MapPointer>([&server = server_] { return server.map.latest(); });
  Announce(map);
  return map;
}

bool StoreClient::CompareAndSwap(const MapPointer& next) {
  const auto stored = Request<MapPointer>([&server = server_, next]() -> MapPointer {
    if (server.refusals != 0) return nullptr;
    if (next->epoch == server.map.latest()->epoch + 1) {
      server.map.Publish(next);
      server.on_change();
    }
    return server.map.latest();
  });
  if (!stored) throw std::runtime_error("the store refuses writes");
  Announce(stored);
  return stored == next;
}

std::set<std::string> StoreClient::Heartbeat(const std::string& router_id) {
  return Request<std::set<std::string>>([&server = server_, router_id] {
    server.routers_heard[router_id] = Now();
    std::set<std::string> present;
    for (const auto& [id, time] : server.routers_heard) {
      if (Now() - time < 3s) present.insert(id);
    }
    return present;
  });
}

bool TryStore(const std::function<void()>& use) {
  try {
    use();
    return true;
  } catch (const std::runtime_error& error) {
    log::Warning("{}", error.what());
    return false;
  }
}

}  // namespace ringcache::simulation
