// Where the cluster map lives. It changes only by compare-and-swap, so whoever changes it has seen its latest state.
// Any thread may call a store. One that cannot be reached, read or written throws.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "common/cluster/cluster_map.h"

namespace ringcache {

class MapStore {
 public:
  // The calls end when it is destroyed, which must be before the store is.
  using Subscription = std::shared_ptr<void>;

  virtual ~MapStore() = default;

  // The stored map, or null if there is no cluster yet.
  virtual MapPointer Load() = 0;

  // Stores `next` if the stored map's epoch is one less. No map counts as epoch 0. Either way, Latest has caught up.
  // If it throws, `next` may have been stored all the same.
  virtual bool CompareAndSwap(const MapPointer& next) = 0;

  // Sends this router's heartbeat, and returns the ids of all routers that have sent one in the last few seconds. For
  // one thread only.
  virtual std::set<std::string> Heartbeat(const std::string& router_id) = 0;

  // Why the map cannot be stored just now. Empty if it can.
  virtual std::string fault() const { return {}; }

  // The latest map that this process has seen. It neither waits nor throws.
  MapPointer Latest() const;

  // Calls `changed` with the present map, if any, and then with later ones in order, though perhaps not with all.
  // It must not call the store.
  [[nodiscard]] Subscription Watch(std::function<void(const MapPointer&)> changed);

 protected:
  // Does nothing unless the map is later than Latest.
  void Announce(const MapPointer& map);

 private:
  mutable std::mutex mutex_;
  MapPointer latest_;
  std::list<std::function<void(const MapPointer&)>> watchers_;
};

}  // namespace ringcache
