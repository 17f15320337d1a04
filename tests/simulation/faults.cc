#include "tests/simulation/faults.h"

#include <algorithm>
#include <vector>

#include "common/base/log.h"
#include "router/control/requests.h"

namespace ringcache::simulation {
namespace {

// Most faults end either before anyone has noticed, or after the timeouts have run out.
Duration FaultTime() { return Percent(45) ? UpTo(2s) : Between(1500ms, 7s); }

// Adds to each count for the time of a fault.
void Raise(const std::vector<int*>& counts) {
  for (int* count : counts) ++*count;
  Sleep(FaultTime());
  for (int* count : counts) --*count;
}

template <class Victim>
Victim& Chosen(Victim& victim) {
  log::Info("  it hits {}", victim.name());
  return victim;
}

NodeServer& SomeNode(Cluster& cluster, uint64_t primary_percent = 40) {
  const MapPointer map = cluster.map();
  const std::string& primary = AnyOf(map->shards).primary;
  return Chosen(Percent(primary_percent) && !primary.empty() ? cluster.node(primary) : AnyOf(cluster.nodes()));
}

RouterServer& SomeRouter(Cluster& cluster) { return Chosen(AnyOf(cluster.routers())); }

std::vector<Server*> AllServers(Cluster& cluster) {
  std::vector<Server*> servers;
  for (Server& server : cluster.nodes()) servers.push_back(&server);
  for (Server& server : cluster.routers()) servers.push_back(&server);
  return servers;
}

Server& SomeServer(Cluster& cluster) {
  const std::vector<Server*> servers = AllServers(cluster);
  return Chosen(*AnyOf(servers));
}

// Nothing can be checked in a shard that has lost its last copy, so that is allowed only now and then.
bool MayLoseData(Cluster& cluster, const NodeServer& node) {
  return cluster.losses().CanSpare(node.name()) || Percent(5);
}

bool MayEnd(Cluster& cluster, const NodeServer& node) {
  return cluster.options().persistence != Persistence::kOff || MayLoseData(cluster, node);
}

// Runs `fault` for each server at the same moment, and waits for all.
void Together(const std::vector<Server*>& servers, void (Server::*fault)(Duration)) {
  size_t under_way = servers.size();
  for (Server* server : servers) {
    Spawn(*CurrentProcess(), [&, server] {
      (server->*fault)(FaultTime());
      --under_way;
    });
  }
  while (under_way != 0) Sleep(50ms);
}

void KillNode(Cluster& cluster) {
  if (NodeServer& node = SomeNode(cluster); MayEnd(cluster, node)) node.Kill(FaultTime());
}

void StopNode(Cluster& cluster) {
  if (NodeServer& node = SomeNode(cluster); MayEnd(cluster, node)) node.Terminate(FaultTime());
}

void CutNodePower(Cluster& cluster) {
  NodeServer& node = SomeNode(cluster);
  if (cluster.options().persistence == Persistence::kAlways || MayLoseData(cluster, node)) node.CutPower(FaultTime());
}

void LoseJournal(Cluster& cluster) {
  if (NodeServer& node = SomeNode(cluster); MayLoseData(cluster, node)) node.LoseJournal(FaultTime());
}

void KillRouter(Cluster& cluster) { SomeRouter(cluster).Kill(FaultTime()); }
void StopRouter(Cluster& cluster) { SomeRouter(cluster).Terminate(FaultTime()); }

void KillEverything(Cluster& cluster) {
  if (cluster.options().persistence != Persistence::kOff || Percent(10)) Together(AllServers(cluster), &Server::Kill);
}

void CutAllPower(Cluster& cluster) {
  if (cluster.options().persistence == Persistence::kAlways || Percent(10))
    Together(AllServers(cluster), &Server::CutPower);
}

void PauseProcess(Process* process) {
  if (process == nullptr) return;
  process->Pause();
  Sleep(FaultTime());
  process->Resume();
}

void PauseNode(Cluster& cluster) { PauseProcess(SomeNode(cluster).machine().process); }
void PauseRouter(Cluster& cluster) { PauseProcess(SomeRouter(cluster).machine().process); }
void PauseStore(Cluster& cluster) { PauseProcess(cluster.store().machine.process); }
void RefuseMapWrites(Cluster& cluster) { Raise({&cluster.store().refusals}); }

// Cuts these machines off from the store and from all other servers. Clients still reach every router.
void Isolate(Cluster& cluster, const std::vector<Machine*>& inside) {
  std::vector<Machine*> outside = {&cluster.store().machine};
  for (Server* server : AllServers(cluster)) {
    if (std::ranges::count(inside, &server->machine()) == 0) outside.push_back(&server->machine());
  }
  std::vector<int*> ways;
  for (Machine* one : inside) {
    for (Machine* other : outside)
      ways.insert(ways.end(), {&one->partitions[other->name], &other->partitions[one->name]});
  }
  Raise(ways);
}

void IsolateServer(Cluster& cluster) { Isolate(cluster, {&SomeServer(cluster).machine()}); }

// The router goes on sending requests to a primary that the others replace. It is the first, which may serve only
// reads.
void IsolateNodeWithRouter(Cluster& cluster) {
  Isolate(cluster, {&SomeNode(cluster, 90).machine(), &cluster.routers().front().machine()});
}

void PartitionPair(Cluster& cluster) {
  Machine& one = SomeNode(cluster).machine();
  Machine& other = SomeServer(cluster).machine();
  std::vector<int*> ways = {&one.partitions[other.name], &other.partitions[one.name]};
  if (Percent(30)) ways = {AnyOf(ways)};
  Raise(ways);
}

void CutConnections(Cluster& cluster) {
  for (Endpoint* endpoint : Endpoint::OpenOn(SomeServer(cluster).machine())) {
    if (Percent(50)) endpoint->CutAfter(Below(OneOf({20, 200, 2000})));
  }
}

void DelayMessages(Cluster& cluster) {
  Machine& machine = Percent(20) ? cluster.store().machine : SomeServer(cluster).machine();
  const Duration delay = OneOf<Duration>({5ms, 50ms, 300ms, 1500ms});
  machine.extra_delay += delay;
  Sleep(FaultTime());
  machine.extra_delay -= delay;
}

void StallDisk(Cluster& cluster) {
  SimulatedDisk::Faults& faults = SomeNode(cluster).disk().faults;
  Raise({Percent(50) ? &faults.stalled_writes : &faults.stalled_syncs});
}

void FailDisk(Cluster& cluster) {
  SimulatedDisk::Faults& faults = SomeNode(cluster).disk().faults;
  Raise({OneOf({&faults.failing_writes, &faults.failing_syncs, &faults.full})});
}

// A shape that needs more nodes than there are could never be reached, so the operator does not ask for one.
void Operate(Cluster& cluster, const std::function<void(MapDraft&)>& request) {
  AnyOf(cluster.routers()).Request([request, nodes = cluster.nodes().size()](MapDraft& draft) {
    request(draft);
    if (draft.map.shards.size() * (draft.map.shape.replicas + 1) > nodes) throw request::Refusal("too few nodes");
  });
}

ShardId SomeShard(const MapDraft& draft) { return AnyOf(draft.map.shards).id; }
uint64_t SomeMoveRate() { return Percent(80) ? 0 : 200'000; }

void HandOver(Cluster& cluster) {
  Operate(cluster, [](MapDraft& draft) { request::Failover(draft, SomeShard(draft), ""); });
}

void Scale(Cluster& cluster) {
  Operate(cluster, [](MapDraft& draft) {
    const auto shards = OneOf<uint32_t>({1, 2, 2, 3});
    request::Scale(draft, shards, OneOf<uint32_t>({1, 1, 1, 2}), SomeMoveRate());
  });
}

void MoveSlots(Cluster& cluster) {
  Operate(cluster, [](MapDraft& draft) {
    const ShardId shard = SomeShard(draft);
    if (Percent(25)) return request::MoveDatabase(draft, 1, shard, 0);
    request::SetWeight(draft, shard, OneOf<uint32_t>({1, 2, 4}), SomeMoveRate());
  });
  if (Percent(80)) return;
  Sleep(UpTo(500ms));
  Operate(cluster, request::Cancel);
}

// The flip then fails, or is stored much later, and the source mirrors meanwhile.
void LoseStoreBeforeFlip(Cluster& cluster) {
  Operate(cluster, [](MapDraft& draft) { request::SetWeight(draft, SomeShard(draft), OneOf<uint32_t>({1, 2, 4}), 0); });
  for (int looks = 0; looks < 2000 && std::ranges::none_of(cluster.map()->moves, &SlotMove::may_seal); ++looks)
    Sleep(300us);
  if (Percent(50)) return PauseStore(cluster);
  RefuseMapWrites(cluster);
}

void DrainNode(Cluster& cluster) {
  const std::string id = SomeNode(cluster).name();
  Operate(cluster, [id](MapDraft& draft) { request::Drain(draft, id); });
}

constexpr Fault kFaults[] = {
    {"kill a node", 10, KillNode},
    {"stop a node", 4, StopNode},
    {"cut a node's power", 6, CutNodePower},
    {"lose a node's journal", 2, LoseJournal},
    {"kill a router", 3, KillRouter},
    {"stop a router", 1, StopRouter},
    {"kill everything", 1, KillEverything},
    {"cut all power", 1, CutAllPower},
    {"pause a node", 6, PauseNode},
    {"pause a router", 2, PauseRouter},
    {"pause the store", 2, PauseStore},
    {"make the store refuse writes", 1, RefuseMapWrites},
    {"isolate a server", 4, IsolateServer},
    {"isolate a node with a router", 10, IsolateNodeWithRouter},
    {"partition two servers", 6, PartitionPair},
    {"cut connections", 10, CutConnections},
    {"delay messages", 4, DelayMessages},
    {"stall a disk", 4, StallDisk},
    {"fail a disk", 4, FailDisk},
    {"hand over", 6, HandOver},
    {"scale", 6, Scale},
    {"move slots", 8, MoveSlots},
    {"lose the store before a flip", 5, LoseStoreBeforeFlip},
    {"drain a node", 2, DrainNode},
};

}  // namespace

std::span<const Fault> AllFaults() { return kFaults; }

void StrikeHere(Cluster& cluster, const std::function<void(std::function<void()>)>& start) {
  Process& process = *CurrentProcess();
  const auto node = std::ranges::find(cluster.nodes(), process.machine().name, &NodeServer::name);
  if (Percent(50) && (node == cluster.nodes().end() || MayEnd(cluster, *node))) return process.End();
  start([&process] {
    Sleep(FaultTime());
    process.Resume();
  });
  process.Pause();
}

}  // namespace ringcache::simulation
