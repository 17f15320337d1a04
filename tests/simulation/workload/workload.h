// A workload is one way of using the cluster, with its own keys and its own check. To add one, implement this interface
// and list it in MakeWorkloads.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tests/simulation/workload/client.h"

namespace ringcache::simulation {

class Workload {
 public:
  virtual ~Workload() = default;

  // How many clients run it. Each has a thread.
  virtual size_t clients() const = 0;

  // How many of those may be given the role of a reader.
  virtual size_t readers() const { return 0; }

  // Whether its keys expire, so that a primary writes without being asked to.
  virtual bool expires_keys() const { return false; }

  // Before the faults begin and the clients start.
  virtual void Prepare(Client& /*client*/) {}

  // Sends a few requests and records what came of them.
  virtual void RunOnce(Client& client) = 0;

  // After the cluster has healed and the clients have stopped. It passes over the slots whose loss is excused.
  virtual std::vector<Violation> Check(Client& client, const ExcusedLosses& losses, Counts& counts) = 0;
};

// Those of one run. Half of the runs have the workloads across shards, in place of those on one slot.
std::vector<std::unique_ptr<Workload>> MakeWorkloads();

}  // namespace ringcache::simulation
