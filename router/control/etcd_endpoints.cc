#include "router/control/etcd_endpoints.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>

#include "common/base/files.h"
#include "common/rpc/transport.h"

namespace ringcache {
namespace {

constexpr Millis kEtcdTimeout(1000);
constexpr Millis kEtcdWriteTimeout(3000);

// After this gRPC gives a connection up by itself.
constexpr Millis kMostTimeToConnect(20'000);

}  // namespace

EtcdEndpoints::EtcdEndpoints(EtcdOptions options)
    : options_(std::move(options)), endpoints_(options_.endpoints.size()) {}

EtcdEndpoints::Current EtcdEndpoints::current() {
  const std::lock_guard lock(mutex_);
  return {ChannelTo(current_), abandoned_.get_token()};
}

void EtcdEndpoints::CallAny(const Attempt& attempt) { Call(endpoints_.size(), kEtcdTimeout, attempt); }
void EtcdEndpoints::CallOnce(const Attempt& attempt) { Call(1, kEtcdWriteTimeout, attempt); }

// A file that is missing for a moment, while it is replaced, keeps its earlier text.
std::shared_ptr<grpc::ChannelCredentials> EtcdEndpoints::ReadCredentials() {
  if (!options_.tls) return nullptr;
  const auto read = [](const std::string& path, std::string& text) {
    if (!path.empty()) text = ReadFile(path).value_or(text);
  };
  read(options_.authorities, pem_.pem_root_certs);
  read(options_.certificate, pem_.pem_cert_chain);
  read(options_.key, pem_.pem_private_key);
  // gRPC would trust the system's authorities if it were given none, and aborts if it gets half an identity.
  if (pem_.pem_root_certs.empty() != options_.authorities.empty() ||
      pem_.pem_cert_chain.empty() != pem_.pem_private_key.empty()) {
    throw std::runtime_error("a file of --etcd-cacert, --etcd-cert or --etcd-key is empty");
  }
  return grpc::SslCredentials(pem_);
}

EtcdEndpoints::Channel EtcdEndpoints::ChannelTo(size_t index) {
  Channel& channel = endpoints_[index].channel;
  if (!channel) channel = OpenChannel(options_.endpoints[index], ReadCredentials());
  return channel;
}

// Each call counts the members itself, so that failures of other calls cannot make it skip the one member that works.
void EtcdEndpoints::Call(size_t tries, Millis timeout, const Attempt& attempt) {
  std::string faults;
  std::unique_lock lock(mutex_);
  const size_t first = current_;
  for (size_t i = 0; i < tries; ++i) {
    const size_t index = (first + i) % endpoints_.size();
    const Channel channel = ChannelTo(index);
    lock.unlock();
    grpc::ClientContext context;
    RequireLeader(context);
    SetTimeout(context, timeout);
    const grpc::Status status = attempt(channel, context);
    lock.lock();
    if (status.ok()) {
      endpoints_[index].connecting_since.reset();
      return;
    }
    OnFailure(index, channel);
    faults += fmt::format("{}etcd at {}: {}", i == 0 ? "" : "; ", options_.endpoints[index].ToString(),
                          status.error_message());
  }
  throw std::runtime_error(faults);
}

// A new channel looks the member's name up and reads the certificates again, and either may be the cure. But one that
// is still connecting may only be slow, so it gets some time, and more with each try.
void EtcdEndpoints::OnFailure(size_t index, const Channel& failed) {
  if (Endpoint& endpoint = endpoints_[index]; endpoint.channel == failed) {
    const Instant now = SteadyNow();
    if (failed->GetState(false) != GRPC_CHANNEL_CONNECTING) {
      endpoint = {};
    } else if (!endpoint.connecting_since) {
      endpoint.connecting_since = now;
    } else if (now - *endpoint.connecting_since >= endpoint.time_to_connect) {
      endpoint = {.time_to_connect = std::min(2 * endpoint.time_to_connect, kMostTimeToConnect)};
    }
  }
  if (current_ != index) return;
  current_ = (index + 1) % endpoints_.size();
  std::exchange(abandoned_, {}).request_stop();
}

}  // namespace ringcache
