// The faults, and the operator's requests. To add one, write a function in faults.cc and give it a row in kFaults.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "tests/simulation/cluster/cluster.h"

namespace ringcache::simulation {

struct Fault {
  std::string_view name;
  int weight;

  // Runs on a thread of its own, and returns once it has undone the fault. Faults overlap.
  void (*inject)(Cluster& cluster);
};

std::span<const Fault> AllFaults();

// For a thread of a server that has reached a failpoint, such as a step of a move: kills or pauses its process there.
// `start` runs a function on a new thread of another process.
void StrikeHere(Cluster& cluster, const std::function<void(std::function<void()>)>& start);

}  // namespace ringcache::simulation
