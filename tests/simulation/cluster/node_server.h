// A machine that runs the real ClusterNode. It stands in for the gRPC around it: Membership, which registers with the
// routers and passes on their maps, and Agent, which reports the node's state.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "common/cluster/cluster_status.h"
#include "common/link/stats.h"
#include "tests/simulation/cluster/call.h"
#include "tests/simulation/cluster/server.h"
#include "tests/simulation/world/simulated_disk.h"

namespace ringcache::simulation {

class Cluster;

struct NodeReport {
  NodeState state;
  Duration busy{};  // how long a command has kept the engine
};

// What a node holds at one moment.
struct NodeContents {
  LogPosition position;
  std::map<SlotId, uint64_t> digests;  // of the slots that have keys
};

class NodeServer final : public Server {
 public:
  NodeServer(Cluster& cluster, const std::string& name) : Server(name), cluster_(cluster) {}

  SimulatedDisk& disk() { return disk_; }

  // Kills the process and erases its journal. The node keeps its id.
  void LoseJournal(Duration downtime);

  // Nothing while the node is down or starting.
  std::optional<NodeReport> Report() const;

  // These give nothing also while it is in the middle of a turn.
  std::optional<NodeContents> Inspect() const;
  std::optional<Stats> ReadStats() const;

  // The handler of a router's call, which streams reports.
  void ServeReports(Responder<NodeReport>& out);

 private:
  class Instance;

  void Main() override;
  bool RequestStop() override;
  void OnPowerCut() override;
  void OnDataLost();

  Cluster& cluster_;
  SimulatedDisk disk_;
  Instance* running_ = nullptr;
  Condition state_changed_;
  std::vector<uint64_t> incarnations_;  // whose data the disk may hold
};

}  // namespace ringcache::simulation
