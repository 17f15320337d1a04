// The map together with what the nodes say about themselves just now.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "common/cluster/cluster_map.h"
#include "common/cluster/log_position.h"

namespace ringcache {

// The in-sync set that a primary wants. It waits for every copy that it has proposed, until the revision changes.
struct Proposal {
  uint64_t term = 0;
  uint64_t revision = 0;
  std::vector<Copy> in_sync;

  bool operator==(const Proposal&) const = default;
};

// What a node tells the routers, which decide from it.
struct NodeState {
  uint64_t incarnation = 0;
  uint64_t keys = 0;
  uint64_t used_memory = 0;
  uint64_t maxmemory = 0;

  uint64_t epoch = 0;  // of the map that it follows
  LogPosition position;
  bool log_whole = false;                   // it has all that it had acknowledged when its last process ended
  bool leaving = false;                     // it was told to stop, and waits only to be relieved
  std::vector<std::string> linked_routers;  // those whose every loop has a link to it

  // Its faults, which node_faults.h puts into words.
  bool disk_failed = false;        // its log is full or cannot be written, so it refuses writes
  bool disk_stalled = false;       // replies wait for a write or a sync that does not return
  bool sync_late = false;          // a sync does not return, and no reply waits for it
  bool out_of_memory = false;      // it refuses writes, because it is at maxmemory and can evict nothing
  bool script_busy = false;        // a script that has only read is past busy-reply-threshold, so clients get BUSY
  bool script_unkillable = false;  // the same for a script that has written
  bool diverged = false;           // as a replica: it could not apply a record, and has dropped its keys

  uint64_t lost_term = 0;            // as a replica: it cannot reach the primary of this term
  std::optional<Proposal> proposal;  // as a primary
  uint64_t handed_over_term = 0;     // as a primary with a successor: it has stopped, and all copies have everything
  uint64_t ready_move = 0;           // as the source of this move: it waits for the map's permission to seal
  uint64_t sealed_move = 0;          // as the source of this move: the target's copies have everything
  uint64_t failed_move = 0;          // as the source of this move: it has given up
  uint64_t moved_keys = 0;           // as a source, since the process began
  uint64_t moved_bytes = 0;

  bool operator==(const NodeState&) const = default;
};

// Stats change all the time, and nobody needs to hear of that at once.
bool SameButForStats(NodeState a, NodeState b);

struct ClusterStatus {
  ClusterMap map;
  std::map<std::string, NodeState> nodes;  // by id; a node that did not answer is missing
  std::string store_fault;                 // why the router cannot use the map's store, which freezes the topology

  bool Serves(const Shard& shard) const;

  // Those that answer, the primary among them.
  size_t CopiesInSync(const Shard& shard) const;

  // It is new, and has neither a node nor a slot yet, so no client misses it.
  bool AwaitsFirstNode(const Shard& shard) const;

  // Some of its keys cannot be reached.
  bool IsDown(const Shard& shard) const { return !Serves(shard) && !AwaitsFirstNode(shard); }

  // It is served, and every desired replica is in sync.
  bool HasAllCopies(const Shard& shard) const { return Serves(shard) && CopiesInSync(shard) > map.shape.replicas; }
  bool has_all_copies() const;

  // Every slot is served with all its copies, no node of a shard reports a fault, and the map can be stored.
  bool healthy() const;

  // Every shard has all its copies, and nothing is left to move, hand over or drain. Faults do not count here, since
  // the change that is waited for may be their cure.
  bool settled() const;

  // How many more nodes must join or come back for that shape.
  size_t MissingNodes() const;
};

}  // namespace ringcache
