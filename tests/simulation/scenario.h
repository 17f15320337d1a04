// One run of the simulation. The seed chooses a cluster and a set of faults. Clients use the cluster while the faults
// strike. Then the faults end, the cluster must heal, and the history and the copies are checked.
#pragma once

#include <cstdint>
#include <string>

#include "tests/simulation/result.h"

namespace ringcache::simulation {

struct RunOptions {
  uint64_t seed = 0;
  std::string failpoint;  // one that is on in every process, to remove a safeguard
  bool prints_log = false;
};

// It leaves the real process good for nothing but exiting.
Result RunScenario(const RunOptions& options);

}  // namespace ringcache::simulation
