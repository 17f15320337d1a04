#include "router/control/etcd_map_store.h"

#include <stdexcept>

#include "common/base/log.h"
#include "common/base/wakeup.h"
#include "router/control/etcd_value.h"

namespace ringcache {
namespace {

constexpr int kRouterLeaseSeconds = 3;

}  // namespace

EtcdMapStore::EtcdMapStore(const EtcdOptions& options)
    : client_(options),
      map_key_(options.prefix + "/map"),
      routers_key_(options.prefix + "/routers/"),
      upkeep_(client_, options.prefix, map_key_, [this] { return known().bytes; }),
      thread_([this](const std::stop_token& stop) { Follow(stop); }) {}

MapPointer EtcdMapStore::Load() {
  Refresh();
  return Latest();
}

bool EtcdMapStore::CompareAndSwap(const MapPointer& next) {
  const auto follows = [&](const Version& version) {
    return next->epoch == (version.map ? version.map->epoch : 0) + 1;
  };
  Version base = known();
  if (!follows(base)) {
    Refresh();
    base = known();
  }
  while (follows(base)) {
    const std::string value = ToEtcdValue(*next);
    if (base.map) RefuseIfFull(*base.map, base.bytes, *next, value.size());
    if (const auto revision = client_.WriteIf(map_key_, base.revision, value)) {
      Adopt({next, *revision, value.size()});
      return true;
    }
    // The same map has a new revision if someone has copied it back.
    Refresh();
    base = known();
  }
  return false;
}

std::set<std::string> EtcdMapStore::Heartbeat(const std::string& router_id) {
  if (etcd_lease_ == 0 || !client_.Renew(etcd_lease_))
    etcd_lease_ = client_.WriteLeased(routers_key_ + router_id, kRouterLeaseSeconds);
  std::string end = routers_key_;
  ++end.back();
  std::set<std::string> present;
  for (const EtcdEntry& entry : client_.Read(routers_key_, end).entries)
    present.insert(entry.key.substr(routers_key_.size()));
  if (present.insert(router_id).second) etcd_lease_ = 0;
  return present;
}

std::string EtcdMapStore::fault() const {
  const std::lock_guard lock(state_mutex_);
  return fault_.empty() ? upkeep_.fault() : fault_;
}

void EtcdMapStore::Follow(const std::stop_token& stop) {
  do {
    try {
      const int64_t revision = Refresh();
      SetFault({});
      client_.Watch(map_key_, revision, stop, [&](const EtcdEntry& entry) {
        // A read or a write of this process may have overtaken the watch.
        if (const Version earlier = known(); entry.revision > earlier.revision) Adopt(Check(entry, earlier));
      });
    } catch (const std::exception& error) {
      SetFault(error.what());
    }
  } while (Pause(stop, Millis(100)));
}

// Returns the revision of etcd as a whole.
int64_t EtcdMapStore::Refresh() {
  const Version earlier = known();
  const EtcdClient::Listing listing = client_.Read(map_key_);
  if (listing.entries.empty() && !earlier.map) return listing.revision;
  Adopt(Check(listing.entries.empty() ? EtcdEntry() : listing.entries.front(), earlier));
  return listing.revision;
}

// `earlier` was known before etcd was asked for the entry.
EtcdMapStore::Version EtcdMapStore::Check(const EtcdEntry& entry, const Version& earlier) const {
  try {
    if (entry.value.empty()) throw std::runtime_error("it is gone");
    auto map = std::make_shared<const ClusterMap>(FromEtcdValue(entry.value));
    if (!earlier.map) return {map, entry.revision, entry.value.size()};
    if (map->cluster_id != earlier.map->cluster_id) {
      throw std::runtime_error(fmt::format("it is of cluster {}, not {}", map->cluster_id, earlier.map->cluster_id));
    }
    if (map->epoch <= earlier.map->epoch && *map != *earlier.map) {
      throw std::runtime_error(fmt::format("it has epoch {}, and this router has seen {}; was an old one restored?",
                                           map->epoch, earlier.map->epoch));
    }
    return {map, entry.revision, entry.value.size()};
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("refused the map in etcd's key {}: {}", map_key_, error.what()));
  }
}

EtcdMapStore::Version EtcdMapStore::known() const {
  const std::lock_guard lock(state_mutex_);
  return known_;
}

void EtcdMapStore::Adopt(const Version& version) {
  const std::lock_guard lock(state_mutex_);
  if (known_.map && version.map->epoch < known_.map->epoch) return;
  known_ = version;
  Announce(version.map);
}

void EtcdMapStore::SetFault(const std::string& fault) {
  const std::lock_guard lock(state_mutex_);
  const std::string before = std::exchange(fault_, fault);
  // Until there is a map, the code that opens the store logs its faults.
  if (!known_.map) return;
  if (fault.empty()) {
    if (!before.empty()) log::Info("etcd can be used again");
  } else if (before.empty() || (before != fault && fault.starts_with("refused"))) {
    log::Error("traffic continues, but the topology is frozen: {}", fault);
  }
}

}  // namespace ringcache
