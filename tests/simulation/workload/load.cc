#include "tests/simulation/workload/load.h"

#include <string>

#include "common/base/text.h"

namespace ringcache::simulation {

// One write that cannot commit holds back all later replies of its primary. So only a primary that is sent no writes
// could give a stale read, and some runs keep all writes away from the first router.
Load::Load(Cluster& cluster) : cluster_(cluster) {
  using enum Client::Role;
  const bool has_readers = cluster.routers().size() > 1 && Percent(40);
  if (has_readers) std::erase_if(workloads_, [](const auto& workload) { return workload->expires_keys(); });
  for (const auto& workload : workloads_) {
    const int database = databases_.emplace_back(Percent(85) ? 0 : 1);
    Client first(cluster_, database);
    workload->Prepare(first);
    first.Disconnect();
    for (size_t i = 0; i < workload->clients(); ++i, ++running_) {
      Client::Role role = kAny;
      if (has_readers) role = i < workload->readers() ? kReader : kWriter;
      Spawn(*CurrentProcess(), [this, &workload = *workload, database, role] { RunClient(workload, database, role); });
    }
  }
}

void Load::RunClient(Workload& workload, int database, Client::Role role) {
  Client client(cluster_, database, role);
  while (!stopping_) {
    workload.RunOnce(client);
    changed_.WaitFor(Between(1ms, 300ms), [&] { return stopping_ || Now() < burst_ends_; });
  }
  client.Disconnect();
  --running_;
  changed_.NotifyAll();
}

void Load::Burst() {
  burst_ends_ = Now() + 12 * Channel::latency;
  changed_.NotifyAll();
}

void Load::Stop() {
  stopping_ = true;
  changed_.NotifyAll();
  changed_.Wait([&] { return running_ == 0; });
}

// It asks one router, which knows only of the time since it last started. That is enough to show what runs reach.
void Load::CountRouterStats(Counts& counts) {
  Client client(cluster_, 0);
  for (const std::string& line : Split(client.Insist({"INFO", "stats"}).text, '\n')) {
    const size_t colon = line.find(':');
    if (line.starts_with("cross_shard_") || line.starts_with("slot_lock_waits"))
      counts[line.substr(0, colon)] += std::stoull(line.substr(colon + 1));
  }
  client.Disconnect();
}

void Load::Check(Counts& counts) {
  std::vector<Violation> violations;
  for (size_t i = 0; i < workloads_.size(); ++i) {
    Client client(cluster_, databases_[i]);
    for (Violation& found : workloads_[i]->Check(client, cluster_.losses(), counts))
      violations.push_back(std::move(found));
    client.Disconnect();
  }
  CountRouterStats(counts);
  for (const Violation& violation : violations) cluster_.Fail(fmt::format("{}: {}", violation.kind, violation.detail));
}

}  // namespace ringcache::simulation
