// Runs the workloads' clients. They idle between requests, which keeps a run cheap, except in the bursts that surround
// each fault and each change of the map.
#pragma once

#include <memory>
#include <vector>

#include "tests/simulation/workload/workload.h"

namespace ringcache::simulation {

class Load {
 public:
  // Starts the clients, as threads of the current process.
  explicit Load(Cluster& cluster);

  // The clients send without a pause for a few round trips.
  void Burst();

  // Returns when every client has had its last reply.
  void Stop();

  // Fails the run for each violation that a workload finds.
  void Check(Counts& counts);

 private:
  void RunClient(Workload& workload, int database, Client::Role role);
  void CountRouterStats(Counts& counts);

  Cluster& cluster_;
  std::vector<std::unique_ptr<Workload>> workloads_ = MakeWorkloads();
  std::vector<int> databases_;  // by workload
  Duration burst_ends_{};
  size_t running_ = 0;
  bool stopping_ = false;
  Condition changed_;
};

}  // namespace ringcache::simulation
