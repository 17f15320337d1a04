#include "router/control/etcd_upkeep.h"

#include <chrono>
#include <exception>
#include <utility>

#include "common/base/log.h"
#include "common/base/wakeup.h"

namespace ringcache {

EtcdUpkeep::EtcdUpkeep(EtcdClient& client, std::string prefix, std::string map_key, std::function<size_t()> map_bytes)
    : client_(client),
      prefix_(std::move(prefix)),
      map_key_(std::move(map_key)),
      map_bytes_(std::move(map_bytes)),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

std::string EtcdUpkeep::fault() const {
  if (!over_quota_) return {};
  return "etcd is over its quota and refuses writes; free some space, then run etcdctl defrag and etcdctl alarm disarm";
}

void EtcdUpkeep::Run(const std::stop_token& stop) {
  while (Pause(stop, std::chrono::seconds(1))) {
    try {
      CheckQuota();
      CompactIfDue();
    } catch (const std::exception&) {
      continue;  // the store itself reports an etcd that cannot be reached
    }
  }
}

void EtcdUpkeep::CheckQuota() {
  const bool over = client_.OverQuota(map_key_);
  if (over_quota_.exchange(over) == over) return;
  if (over) {
    log::Error("traffic continues, but the topology is frozen: {}", fault());
  } else {
    log::Info("etcd takes writes again");
  }
}

void EtcdUpkeep::CompactIfDue() {
  const auto map = client_.FirstKey(map_key_, {});
  const Instant now = SteadyNow();
  if (map) history_.Observe(now, map->revision, map->version, map_bytes_());
  if (!history_.Target(now, false)) return;
  if (now >= shared_until_ && OthersHaveKeys()) shared_until_ = now + std::chrono::minutes(1);
  const auto revision = history_.Target(now, now < shared_until_);
  if (!revision) return;
  if (!client_.Compact(*revision) && !std::exchange(compaction_refused_, true))
    log::Warning("etcd does not let this router compact its history; give etcd --auto-compaction-retention");
  history_.OnCompacted(*revision);
}

// To etcd, a key of one zero byte is the first of all, and as an end it means that there is none.
bool EtcdUpkeep::OthersHaveKeys() {
  const std::string zero(1, '\0');
  constexpr char kAfterSlash = '/' + 1;
  try {
    return client_.FirstKey(zero, prefix_ + '/') || client_.FirstKey(prefix_ + kAfterSlash, zero);
  } catch (const std::exception&) {
    return true;  // an etcd with users may keep this router to its own keys
  }
}

}  // namespace ringcache
