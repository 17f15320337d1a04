// The faults that a node reports about itself, in one table from which `status`, the status page, the metrics and the
// logs all take their names and words. A new fault is a flag in NodeState and a row here.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/cluster/cluster_status.h"

namespace ringcache {

struct NodeFault {
  bool NodeState::* flag;
  std::string_view name;     // in metrics and JSON
  std::string_view label;    // in a table's cell
  std::string_view symptom;  // what follows "Node N"
  std::string_view advice;
};

// The gravest first.
inline constexpr NodeFault kNodeFaults[] = {
    {&NodeState::disk_stalled, "disk_stalled", "disk stalled", "waits for a disk that does not answer",
     "Check the disk. A replica that is in sync takes over by itself."},
    {&NodeState::disk_failed, "disk_failed", "disk failed", "cannot write to its disk, and refuses writes",
     "Make room on the disk, or replace it."},
    {&NodeState::script_unkillable, "script_unkillable", "script stuck",
     "runs a long script that has written, and answers BUSY",
     "To end the script and drop its writes, run ringcache failover for the shard, or restart a standalone node."},
    {&NodeState::script_busy, "script_busy", "script busy", "runs a long script that has only read, and answers BUSY",
     "To end it, send SCRIPT KILL or FUNCTION KILL."},
    {&NodeState::out_of_memory, "out_of_memory", "out of memory",
     "is at maxmemory with nothing to evict, and refuses writes",
     "Raise maxmemory, add shards, delete keys or give them a TTL."},
    {&NodeState::diverged, "diverged", "diverged", "could not apply a record of its primary, and copies all keys anew",
     "Its log names the record."},
    {&NodeState::sync_late, "sync_late", "sync late",
     "has not synced its log for over 2 seconds, so a power cut could lose more than its last second",
     "Check the disk."},
};

// The gravest first.
std::vector<const NodeFault*> FaultsOf(const NodeState& state);

// "Node N has a symptom. Advice."
std::string FaultText(const NodeFault& fault, std::string_view subject);

// A text for each fault of each node.
std::vector<std::string> FaultTexts(const ClusterStatus& status);

// Logs each fault that has begun or ended. `subject` names the node.
void LogFaultChanges(std::string_view subject, const NodeState& before, const NodeState& after);

}  // namespace ringcache
