#include "router/control/etcd_client.h"

#include "proto/etcd.grpc.pb.h"
#include "router/control/etcd_endpoints.h"

namespace ringcache {
namespace {

namespace etcd = etcdserverpb;

using Channel = EtcdEndpoints::Channel;

EtcdEntry ToEntry(const etcd::KeyValue& pair) {
  return {pair.key(), pair.value(), pair.mod_revision(), pair.version()};
}

etcd::TxnRequest PutIfAt(const std::string& key, int64_t revision, const std::string& value) {
  etcd::TxnRequest request;
  etcd::Compare& unchanged = *request.add_compare();
  unchanged.set_target(etcd::Compare::MOD);
  unchanged.set_key(key);
  unchanged.set_mod_revision(revision);
  etcd::PutRequest& put = *request.add_success()->mutable_request_put();
  put.set_key(key);
  put.set_value(value);
  return request;
}

}  // namespace

EtcdClient::EtcdClient(const EtcdOptions& options) : endpoints_(std::make_unique<EtcdEndpoints>(options)) {}
EtcdClient::~EtcdClient() = default;

EtcdClient::Listing EtcdClient::Read(const std::string& key, const std::string& end) {
  etcd::RangeRequest request;
  request.set_key(key);
  request.set_range_end(end);
  etcd::RangeResponse response;
  endpoints_->CallAny([&](const Channel& channel, grpc::ClientContext& context) {
    return etcd::KV::Stub(channel).Range(&context, request, &response);
  });
  Listing listing{.revision = response.header().revision()};
  for (const etcd::KeyValue& pair : response.kvs()) listing.entries.push_back(ToEntry(pair));
  return listing;
}

std::optional<EtcdEntry> EtcdClient::FirstKey(const std::string& key, const std::string& end) {
  etcd::RangeRequest request;
  request.set_key(key);
  request.set_range_end(end);
  request.set_limit(1);
  request.set_keys_only(true);
  etcd::RangeResponse response;
  endpoints_->CallAny([&](const Channel& channel, grpc::ClientContext& context) {
    return etcd::KV::Stub(channel).Range(&context, request, &response);
  });
  return response.kvs().empty() ? std::nullopt : std::optional(ToEntry(response.kvs(0)));
}

// No key is ever at a negative revision, so nothing is written. But etcd checks its quota before it compares.
bool EtcdClient::OverQuota(const std::string& key) {
  const etcd::TxnRequest request = PutIfAt(key, -1, {});
  bool over = false;
  endpoints_->CallAny([&](const Channel& channel, grpc::ClientContext& context) {
    etcd::TxnResponse response;
    const grpc::Status status = etcd::KV::Stub(channel).Txn(&context, request, &response);
    // etcd gives the same code when it has too many requests.
    over = status.error_code() == grpc::StatusCode::RESOURCE_EXHAUSTED &&
           status.error_message().find("space exceeded") != std::string::npos;
    return over ? grpc::Status::OK : status;
  });
  return over;
}

bool EtcdClient::Compact(int64_t revision) {
  etcd::CompactionRequest request;
  request.set_revision(revision);
  bool allowed = true;
  endpoints_->CallOnce([&](const Channel& channel, grpc::ClientContext& context) {
    etcd::CompactionResponse response;
    const grpc::Status status = etcd::KV::Stub(channel).Compact(&context, request, &response);
    allowed = status.error_code() != grpc::StatusCode::PERMISSION_DENIED;
    // Out of range means that someone has compacted that far already.
    return !allowed || status.error_code() == grpc::StatusCode::OUT_OF_RANGE ? grpc::Status::OK : status;
  });
  return allowed;
}

std::optional<int64_t> EtcdClient::WriteIf(const std::string& key, int64_t revision, const std::string& value) {
  const etcd::TxnRequest request = PutIfAt(key, revision, value);
  etcd::TxnResponse response;
  endpoints_->CallOnce([&](const Channel& channel, grpc::ClientContext& context) {
    return etcd::KV::Stub(channel).Txn(&context, request, &response);
  });
  return response.succeeded() ? std::optional(response.header().revision()) : std::nullopt;
}

int64_t EtcdClient::WriteLeased(const std::string& key, int seconds) {
  etcd::LeaseGrantRequest grant;
  grant.set_ttl(seconds);
  etcd::LeaseResponse lease;
  endpoints_->CallAny([&](const Channel& channel, grpc::ClientContext& context) {
    return etcd::Lease::Stub(channel).LeaseGrant(&context, grant, &lease);
  });
  etcd::TxnRequest request;
  etcd::PutRequest& put = *request.add_success()->mutable_request_put();
  put.set_key(key);
  put.set_lease(lease.id());
  etcd::TxnResponse response;
  endpoints_->CallAny([&](const Channel& channel, grpc::ClientContext& context) {
    return etcd::KV::Stub(channel).Txn(&context, request, &response);
  });
  return lease.id();
}

bool EtcdClient::Renew(int64_t lease) {
  etcd::LeaseKeepAliveRequest request;
  request.set_id(lease);
  etcd::LeaseResponse response;
  endpoints_->CallAny([&](const Channel& channel, grpc::ClientContext& context) {
    etcd::Lease::Stub stub(channel);
    const auto stream = stub.LeaseKeepAlive(&context);
    stream->WriteLast(request, {});
    stream->Read(&response);
    return stream->Finish();
  });
  return response.ttl() > 0;
}

void EtcdClient::Watch(const std::string& key, int64_t revision, const std::stop_token& stop,
                       const std::function<void(const EtcdEntry&)>& changed) {
  const EtcdEndpoints::Current member = endpoints_->current();
  grpc::ClientContext context;
  EtcdEndpoints::RequireLeader(context);
  const auto cancel = [&] { context.TryCancel(); };
  const std::stop_callback on_stop(stop, cancel);
  // A member that hangs breaks no stream, but other calls to it fail.
  const std::stop_callback on_abandoned(member.abandoned, cancel);

  etcd::WatchRequest request;
  request.mutable_create_request()->set_key(key);
  request.mutable_create_request()->set_start_revision(revision + 1);
  etcd::Watch::Stub stub(member.channel);
  const auto stream = stub.Watch(&context);
  stream->Write(request);
  for (etcd::WatchResponse response; stream->Read(&response) && !response.canceled();) {
    if (!response.events().empty()) changed(ToEntry(response.events().rbegin()->kv()));
  }
  cancel();
  stream->Finish();
}

}  // namespace ringcache
