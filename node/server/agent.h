// The node's gRPC service, which answers routers' questions about it. Its calls run on gRPC's threads.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "common/base/address.h"
#include "common/cluster/cluster_status.h"
#include "node/server/cluster_node.h"

namespace grpc {
class Service;
}

namespace ringcache {

class Agent {
 public:
  // The `further` services share its port, and outlive it.
  Agent(const Address& address, uint64_t incarnation, ClusterNode& node,
        const std::vector<grpc::Service*>& further = {});
  ~Agent();

  uint16_t port() const;

  // From the engine's thread: whenever something changes that routers act on, and a few times a second.
  void Publish(const NodeState& state);

 private:
  class Service;
  std::unique_ptr<Service> service_;
};

}  // namespace ringcache
