// ringcache check.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <thread>

#include "router/cli/inspection/copy_comparison.h"
#include "router/cli/inspection/shard_poll.h"
#include "router/cli/subcommands.h"

namespace ringcache {
namespace {

struct CopyCheck {
  const Shard* shard;
  const Member* node;
  std::string fault;  // why it could not be checked
  CopyComparison comparison;
  std::map<uint32_t, uint64_t> orphans;  // keys by slot
};

DigestSource DigestsOf(const AdminClient& admin, const Member& node) {
  return [&admin, &node](const v1::DigestRequest& request) {
    v1::InspectRequest question;
    *question.mutable_digests() = request;
    return admin.Inspect(node, std::move(question)).digests();
  };
}

bool MayHold(const ClusterMap& map, ShardId shard, uint32_t slot) {
  const auto has_slot = [&](const SlotRange& range) { return range.Contains(slot); };
  return map.owners[slot] == shard || std::ranges::any_of(map.moves, [&](const SlotMove& move) {
           return move.to == shard && std::ranges::any_of(move.slots, has_slot);
         });
}

void CountOrphans(const AdminClient& admin, const ClusterMap& map, const std::vector<uint32_t>& slots,
                  CopyCheck& check) {
  std::vector<uint32_t> foreign;
  std::ranges::copy_if(slots, std::back_inserter(foreign),
                       [&](uint32_t slot) { return !MayHold(map, check.shard->id, slot); });
  check.orphans.clear();
  DigestSlots(DigestsOf(admin, *check.node), foreign, [&](uint32_t slot, const v1::DigestReply::Digest& digest) {
    if (digest.keys() != 0) check.orphans[slot] = digest.keys();
  });
}

void CheckCopy(const AdminClient& admin, const ClusterStatus& status, CopyCheck& check) {
  const ClusterMap& map = status.map;
  if (!status.nodes.contains(check.node->id)) throw std::runtime_error("it is down");
  if (!status.Serves(*check.shard)) throw std::runtime_error("its shard is not served");
  if (!map.IsInSync(*check.shard, check.node->id)) throw std::runtime_error("it is not in sync yet");
  std::vector<uint32_t> slots(kSlotCount);
  std::iota(slots.begin(), slots.end(), 0);
  CountOrphans(admin, map, slots, check);
  if (check.node->id == check.shard->primary) return;
  check.comparison =
      CompareCopies(DigestsOf(admin, *map.PrimaryOf(*check.shard)), DigestsOf(admin, *check.node), Millis(10));
  if (check.comparison.replica_lagged) throw std::runtime_error("it does not catch up with its primary");
}

void ForEachCopy(std::vector<CopyCheck>& checks, const std::function<void(CopyCheck&)>& work) {
  InParallel(checks.size(), [&](size_t index) {
    try {
      if (checks[index].fault.empty()) work(checks[index]);
    } catch (const std::runtime_error& error) {
      checks[index].fault = error.what();
    }
  });
}

// A move may have begun since the map was read, and a node drops a slot a moment after it has lost it. Returns the
// latest map.
ClusterMap ConfirmOrphans(AdminClient& admin, std::vector<CopyCheck>& checks) {
  constexpr int kRounds = 20;
  const auto has_orphans = [](const CopyCheck& check) { return check.fault.empty() && !check.orphans.empty(); };
  for (int round = 0; round < kRounds && std::ranges::any_of(checks, has_orphans); ++round) {
    std::this_thread::sleep_for(Millis(100));
    const ClusterMap map = admin.Status().map;
    ForEachCopy(checks, [&](CopyCheck& check) {
      std::vector<uint32_t> slots;
      slots.reserve(check.orphans.size());
      for (const auto& [slot, keys] : check.orphans) slots.push_back(slot);
      CountOrphans(admin, map, slots, check);
    });
  }
  return admin.Status().map;
}

TableRow CheckRow(const CopyCheck& check) {
  const bool checked = check.fault.empty();
  const bool is_primary = check.node->id == check.shard->primary;
  const bool compared = checked && !is_primary;
  const CopyComparison& comparison = check.comparison;
  uint64_t orphans = 0;
  for (const auto& [slot, keys] : check.orphans) orphans += keys;
  const Shown result = !checked                          ? Shown::Text("not checked").In(Tone::kWarning)
                       : !comparison.differences.empty() ? Shown::Text("differs").In(Tone::kBad)
                       : orphans != 0                    ? Shown::Text("has orphans").In(Tone::kBad)
                                                         : Shown::Text("ok").In(Tone::kGood);
  return {{"shard", "SHARD", Shown::Id(check.shard->id)},
          {"role", "ROLE", Shown::Text(is_primary ? "primary" : "replica")},
          {"node", "NODE", Shown::Text(check.node->id)},
          {"result", "RESULT", result},
          {"keys", "KEYS", Shown::Count(comparison.keys).If(compared)},
          {"different_keys", "DIFFERENT", Shown::Count(comparison.differences.size()).If(compared)},
          {"restless_keys", "", Shown::Count(comparison.restless_keys).If(compared)},
          {"orphans", "ORPHANS", Shown::Count(orphans).If(checked)},
          {"reason", "REASON", Shown::Text(check.fault).If(!checked)}};
}

Verdict ReportChecks(const ClusterStatus& status, const std::vector<CopyCheck>& checks, Report& report) {
  constexpr std::string_view kFaults[] = {"missing", "extra", "unequal"};
  Table copies;
  Table differences;
  uint64_t restless = 0;
  bool complete = std::ranges::none_of(status.map.shards, [&](const Shard& shard) { return status.IsDown(shard); });
  bool any_orphans = false;
  for (const CopyCheck& check : checks) {
    copies.push_back(CheckRow(check));
    complete &= check.fault.empty();
    if (!check.fault.empty()) continue;
    any_orphans |= !check.orphans.empty();
    restless += check.comparison.restless_keys;
    for (const auto& [key, fault] : check.comparison.differences) {
      differences.push_back({{"node", "ON REPLICA", Shown::Text(check.node->id)},
                             {"fault", "FAULT", Shown::Text(kFaults[static_cast<int>(fault)])},
                             {"db", "DB", Shown::Id(DatabaseOf(key.slot()))},
                             {"key", "KEY", ShowKey(key)}});
    }
  }
  report.Add("copies", copies);
  report.Add("differences", differences);
  if (restless != 0) report.Say(fmt::format("{} changed too often to be compared.", CountOf(restless, "key")));
  if (!differences.empty()) {
    report.Say(
        fmt::format("Copies differ; at most {} keys are listed for each. To replace a replica: ringcache drain NODE",
                    CopyComparison::kMostDifferences),
        Tone::kBad);
  }
  if (any_orphans) report.Say("Orphans are keys in slots that the node's shard does not own.", Tone::kBad);
  if (!complete) report.Say("Part of the cluster could not be checked.", Tone::kWarning);
  const Verdict verdict = !differences.empty() || any_orphans ? Verdict::kTrouble
                          : complete                          ? Verdict::kFine
                                                              : Verdict::kUnfinished;
  if (verdict == Verdict::kFine) {
    report.Say(checks.size() > status.map.shards.size() ? "All copies agree, and there are no orphans."
                                                        : "There are no orphans, and no replicas to compare.",
               Tone::kGood);
  }
  report.Set("ok", verdict == Verdict::kFine);
  return verdict;
}

Verdict CheckCluster(Invocation& call) {
  const ClusterStatus status = call.admin.Status();
  std::vector<CopyCheck> checks;
  for (const Shard& shard : status.map.shards) {
    if (const Member* const primary = status.map.FindNode(shard.primary)) checks.push_back({&shard, primary});
    for (const std::string& replica : shard.replicas) checks.push_back({&shard, status.map.FindNode(replica)});
  }
  ForEachCopy(checks, [&](CopyCheck& check) { CheckCopy(call.admin, status, check); });
  const ClusterMap latest = ConfirmOrphans(call.admin, checks);
  for (CopyCheck& check : checks) {
    const Shard* const shard = latest.FindShard(check.shard->id);
    const bool same = shard != nullptr && shard->term == check.shard->term && latest.IsInSync(*shard, check.node->id);
    const bool clean = check.orphans.empty() && check.comparison.differences.empty();
    if (!same && !clean && check.fault.empty()) check.fault = "its shard changed during the check";
  }
  return ReportChecks(status, checks, call.report);
}

}  // namespace

int RunCheck(const std::vector<std::string>& arguments) {
  return Invoke(
      {"Usage: ringcache check [options]\n\n"
       "Compares each replica with its primary, and looks for keys on a shard that does not own them. Clients\n"
       "may go on writing. Exits with 0 if all is well, 2 if it found something, and 3 if a copy could not\n"
       "be checked."},
      arguments, CheckCluster);
}

}  // namespace ringcache
