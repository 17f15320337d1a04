// Answers the other routers of the cluster, on gRPC's threads. proto/peers.proto says what they ask.
#pragma once

#include <memory>

#include "common/session/front_end.h"

namespace grpc {
class Service;
}

namespace ringcache {

class PeerService {
 public:
  explicit PeerService(FrontEndGroup& group);
  ~PeerService();

  // To register with a gRPC server, which must be destroyed before this object.
  grpc::Service* get() const;

 private:
  class Handlers;
  std::unique_ptr<Handlers> handlers_;
};

}  // namespace ringcache
