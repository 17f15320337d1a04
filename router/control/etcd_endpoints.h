// The channels to etcd's members, and which of them is in use. Calls go to one member until a call there fails, and
// then to the next. Any thread may use it.
#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/security/credentials.h>

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

#include "common/base/clock.h"
#include "router/control/etcd_options.h"

namespace ringcache {

class EtcdEndpoints {
 public:
  using Channel = std::shared_ptr<grpc::Channel>;
  using Attempt = std::function<grpc::Status(const Channel&, grpc::ClientContext&)>;

  struct Current {
    Channel channel;
    std::stop_token abandoned;  // when a call to this member has failed
  };

  explicit EtcdEndpoints(EtcdOptions options);

  Current current();

  // Each throws unless an attempt returns OK. The first tries every member, and the second only the present one.
  void CallAny(const Attempt& attempt);
  void CallOnce(const Attempt& attempt);

  // A member that is cut off from the others then fails a call or a watch, instead of keeping it waiting.
  static void RequireLeader(grpc::ClientContext& context) { context.AddMetadata("hasleader", "true"); }

 private:
  static constexpr Millis kLeastTimeToConnect{5000};

  struct Endpoint {
    Channel channel;
    std::optional<Instant> connecting_since;  // from the first call that failed for that reason
    Millis time_to_connect = kLeastTimeToConnect;
  };

  void Call(size_t tries, Millis timeout, const Attempt& attempt);

  // With the mutex held.
  void OnFailure(size_t index, const Channel& failed);
  Channel ChannelTo(size_t index);
  std::shared_ptr<grpc::ChannelCredentials> ReadCredentials();

  const EtcdOptions options_;
  std::mutex mutex_;
  grpc::SslCredentialsOptions pem_;
  std::vector<Endpoint> endpoints_;
  size_t current_ = 0;
  std::stop_source abandoned_;
};

}  // namespace ringcache
