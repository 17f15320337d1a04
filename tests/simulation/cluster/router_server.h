// A machine that runs a router: the real Router, FrontEnd and sessions on several event loops, and a controller.
#pragma once

#include <functional>

#include "common/cluster/cluster_map.h"
#include "tests/simulation/cluster/call.h"
#include "tests/simulation/cluster/server.h"

namespace ringcache {
class MapDraft;
}

namespace ringcache::simulation {

class Cluster;

class RouterServer final : public Server {
 public:
  RouterServer(Cluster& cluster, const std::string& name) : Server(name), cluster_(cluster) {}

  // For clients.
  Address address() const { return {name(), 6379}; }

  // Passes on an operator's request, unless the router is down or starting. It does not wait for the outcome.
  void Request(std::function<void(MapDraft&)> edit);

  // The handler of a node's call: puts the node in the map, and streams it each new one. `admitted` says that this
  // process has been in the map before.
  void ServeNode(const Member& node, bool admitted, Responder<MapPointer>& out);

 private:
  class Instance;

  void Main() override;
  bool RequestStop() override;

  Cluster& cluster_;
  Instance* running_ = nullptr;
};

}  // namespace ringcache::simulation
