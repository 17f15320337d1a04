// Decides when etcd's history should be compacted, from what the map's old versions take up there. It does no I/O.
//
// etcd keeps every version of every key until a client or a flag of its own compacts them, and a compaction is of the
// whole store. So where others have keys too, it leaves them the last five minutes, as Kubernetes does when it
// compacts, unless the maps of those minutes could fill etcd's quota, which would stop everyone's writes.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "common/base/clock.h"

namespace ringcache {

class EtcdHistory {
 public:
  // The map was seen at this revision of etcd. `version` is etcd's count of the writes to its key.
  void Observe(Instant now, int64_t revision, int64_t version, uint64_t map_bytes);

  // The revision to compact to, if that is worth it now.
  std::optional<int64_t> Target(Instant now, bool shared) const;

  void OnCompacted(int64_t revision);

 private:
  // What a compaction to this revision frees, beyond one to the sample before.
  struct Sample {
    Instant seen;
    int64_t revision;
    uint64_t versions;
    uint64_t bytes;
  };

  std::deque<Sample> samples_;
  int64_t version_ = 1;
};

}  // namespace ringcache
