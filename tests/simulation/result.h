// What one run of the simulation has found.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace ringcache::simulation {

// How often each thing happened. The tests add these up, to show that their runs reach what they are meant to.
using Counts = std::map<std::string, uint64_t>;

struct Result {
  std::vector<std::string> failures;  // one line each
  Counts counts;
  uint64_t fingerprint = 0;  // of the log, which has every request and reply
};

}  // namespace ringcache::simulation
