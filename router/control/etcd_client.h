// The few calls that the map's store makes to etcd. Any thread may make them. A call that no member answers throws.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "router/control/etcd_options.h"

namespace ringcache {

class EtcdEndpoints;

struct EtcdEntry {
  std::string key;
  std::string value;     // empty if it was deleted
  int64_t revision = 0;  // of its last change
  int64_t version = 0;   // how often it has been written
};

class EtcdClient {
 public:
  struct Listing {
    std::vector<EtcdEntry> entries;
    int64_t revision = 0;  // of the whole store
  };

  explicit EtcdClient(const EtcdOptions& options);
  ~EtcdClient();

  // The keys from `key` up to `end`, or that key alone. It sees every write that was finished before.
  Listing Read(const std::string& key, const std::string& end = {});

  // The first of the same keys, without its value.
  std::optional<EtcdEntry> FirstKey(const std::string& key, const std::string& end);

  // Whether a write to this key would be refused for lack of space. It changes nothing.
  bool OverQuota(const std::string& key);

  // Drops the history of all keys before `revision`. Returns false if this client has no permission to.
  bool Compact(int64_t revision);

  // Writes if the key is still at `revision`, where 0 means that it does not exist, and returns the new one. It is
  // tried only once, since a write that fails may have been committed.
  std::optional<int64_t> WriteIf(const std::string& key, int64_t revision, const std::string& value);

  // Writes a key under a new etcd lease, and returns that. etcd deletes the key unless it is renewed within `seconds`.
  int64_t WriteLeased(const std::string& key, int seconds);

  // False if it has run out.
  bool Renew(int64_t lease);

  // Reports the key's changes after `revision`, until a call to that member fails, that history is compacted, or
  // `stop`.
  void Watch(const std::string& key, int64_t revision, const std::stop_token& stop,
             const std::function<void(const EtcdEntry&)>& changed);

 private:
  std::unique_ptr<EtcdEndpoints> endpoints_;
};

}  // namespace ringcache
