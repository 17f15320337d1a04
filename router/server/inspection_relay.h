// The router's side of the Inspection service: it passes each request on, since the ringcache command may be unable
// to reach the nodes.
#pragma once

#include <memory>

#include "router/control/map_store.h"

namespace grpc {
class Service;
}

namespace ringcache {

class InspectionRelay {
 public:
  explicit InspectionRelay(MapStore& store);
  ~InspectionRelay();

  // To register with a gRPC server, which must be destroyed before this object.
  grpc::Service* service();

 private:
  class Service;
  std::unique_ptr<Service> service_;
};

}  // namespace ringcache
