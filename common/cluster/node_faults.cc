#include "common/cluster/node_faults.h"

#include <fmt/core.h>

#include "common/base/log.h"

namespace ringcache {

std::vector<const NodeFault*> FaultsOf(const NodeState& state) {
  std::vector<const NodeFault*> faults;
  for (const NodeFault& fault : kNodeFaults) {
    if (state.*fault.flag) faults.push_back(&fault);
  }
  return faults;
}

std::string FaultText(const NodeFault& fault, std::string_view subject) {
  return fmt::format("{} {}. {}", subject, fault.symptom, fault.advice);
}

std::vector<std::string> FaultTexts(const ClusterStatus& status) {
  std::vector<std::string> texts;
  for (const auto& [id, state] : status.nodes) {
    for (const NodeFault* fault : FaultsOf(state)) {
      const Shard* const shard = status.map.ShardOf(id);
      const std::string place = shard != nullptr ? fmt::format(" of shard {}", shard->id) : "";
      texts.push_back(FaultText(*fault, fmt::format("Node {}{}", id, place)));
    }
  }
  return texts;
}

void LogFaultChanges(std::string_view subject, const NodeState& before, const NodeState& after) {
  for (const NodeFault& fault : kNodeFaults) {
    if (before.*fault.flag == after.*fault.flag) continue;
    if (after.*fault.flag) {
      log::Warning("{}: {}", fault.label, FaultText(fault, subject));
    } else {
      log::Info("{} is past its fault: {}", subject, fault.label);
    }
  }
}

}  // namespace ringcache
