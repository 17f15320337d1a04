// ringcache failover, drain, forget and reset-shard: the changes to which nodes hold a shard.
#include <fmt/core.h>

#include <algorithm>

#include "router/cli/inspection/diagnosis.h"
#include "router/cli/subcommands.h"
#include "router/cli/topology/progress.h"

namespace ringcache {
namespace {

// Until the shard is served in a later term than `old`'s.
Verdict AwaitNewPrimary(Invocation& call, Progress& progress, const ClusterChange& change, const Shard& old,
                        bool is_handover) {
  const auto judge = [&](const ClusterStatus& now) {
    const Shard* const shard = now.map.FindShard(old.id);
    if (shard == nullptr || (is_handover && shard->term == old.term && shard->successor.empty()))
      return Progress::State::kCalledOff;
    if (shard->term == old.term || !now.Serves(*shard)) return Progress::State::kUnderWay;
    return is_handover && shard->primary == old.primary ? Progress::State::kCalledOff : Progress::State::kDone;
  };
  call.report.Set("shard", old.id);
  return progress.Await(change, judge, [&](const ClusterStatus& now) {
    const std::string& primary = now.map.FindShard(old.id)->primary;
    call.report.Set("primary", Shown::Text(primary).value);
    return fmt::format("Node {} is the primary of shard {}.", primary, old.id);
  });
}

Verdict FailOver(Invocation& call) {
  Progress progress(call);
  const ClusterMap map = call.admin.Status().map;
  const Shard& shard = Invocation::NamedShard(map, call.options.Operand(0));
  v1::FailoverRequest request;
  request.set_shard(shard.id);
  if (call.options.Given("node")) request.set_node(Invocation::NamedNode(map, call.options.Text("node")).id);
  const ClusterChange change = call.admin.Change(request);
  // With no replica to take over, a primary that is stuck in a script gets a new term itself.
  const bool is_handover = !change.map.FindShard(shard.id)->successor.empty();
  return AwaitNewPrimary(call, progress, change, shard, is_handover);
}

Verdict DrainNode(Invocation& call) {
  Progress progress(call);
  const ClusterStatus status = call.admin.Status();
  const std::string& id = Invocation::NamedNode(status.map, call.options.Operand(0)).id;
  v1::DrainRequest request;
  request.set_node(id);
  call.report.Set("node", Shown::Text(id).value);
  if (call.options.Switch("undo")) {
    if (call.options.Given(kDryRunOption.name)) call.options.Refuse(kDryRunOption.name, "does not go with --undo");
    request.set_undo(true);
    call.report.Tell("notes", call.admin.Change(request).notes);
    return Verdict::kFine;
  }

  ClusterMap after = status.map;
  after.goal = after.owners;  // moves under way are no part of this change
  std::ranges::find(after.nodes, id, &Member::id)->draining = true;
  ReportNodesNeeded(status, after, call.report);
  if (const auto verdict = MovePlan::Measure(call.admin, status, after).Review(call)) return *verdict;
  const auto judge = [&](const ClusterStatus& now) {
    const Member* const node = now.map.FindNode(id);
    if (node != nullptr && !node->draining) return Progress::State::kCalledOff;
    return now.map.ShardOf(id) == nullptr ? Progress::State::kDone : Progress::State::kUnderWay;
  };
  return progress.Await(call.admin.Change(request), judge, [&](const ClusterStatus&) {
    return fmt::format("Node {} is in no shard, and may be stopped.", id);
  });
}

Verdict ForgetNode(Invocation& call) {
  const ClusterMap map = call.admin.Status().map;
  const Member& node = Invocation::NamedNode(map, call.options.Operand(0));
  call.Confirm(fmt::format("Remove node {} at {} from the cluster?", node.id, node.address.ToString()));
  v1::ForgetRequest request;
  request.set_node(node.id);
  call.report.Set("node", Shown::Text(node.id).value);
  call.report.Tell("notes", call.admin.Change(request).notes);
  return Verdict::kFine;
}

Verdict ResetShard(Invocation& call) {
  Progress progress(call);
  const ClusterMap map = call.admin.Status().map;
  const Shard& shard = Invocation::NamedShard(map, call.options.Operand(0));
  v1::ResetShardRequest request;
  request.set_shard(shard.id);
  request.set_keep_stale(call.options.Switch("keep-stale"));
  request.set_dry_run(true);
  const std::vector<std::string> planned = call.admin.Change(request).notes;
  call.report.Tell("plan", planned, Tone::kWarning);
  if (call.options.Switch(kDryRunOption.name)) {
    call.report.Say("This was a dry run, and nothing was changed.");
    return Verdict::kFine;
  }
  call.Confirm(fmt::format("Give up for good what only the lost nodes of shard {} have?", shard.id));
  request.set_dry_run(false);
  ClusterChange change = call.admin.Change(request);
  if (change.notes == planned) change.notes.clear();
  return AwaitNewPrimary(call, progress, change, shard, false);
}

}  // namespace

int RunFailover(const std::vector<std::string>& arguments) {
  return Invoke(
      {"Usage: ringcache failover SHARD [options]\n\n"
       "Has a shard's primary hand over to a replica that is in sync, and become a replica itself. Clients\n"
       "see a short pause and no error. A primary that dies is replaced without this command.\n\n"
       "It also ends a script that does not end by itself, and drops the script's writes. If the shard has no\n"
       "replica, its primary then reloads its log.",
       {{"node", "NODE", "", "the replica that takes over (default: the best)", true}, kNoWaitOption, kTimeoutOption},
       {"SHARD"}},
      arguments, FailOver);
}

int RunDrain(const std::vector<std::string>& arguments) {
  return Invoke(
      {"Usage: ringcache drain NODE [options]\n\n"
       "Has a spare take over a node's work while clients go on, and gives the node no more. NODE is its id,\n"
       "four or more characters from the start of that, or its address.",
       {{"undo", "", "", "let the node be given work again", true},
        kDryRunOption,
        kNoWaitOption,
        kTimeoutOption,
        kForceOption,
        kYesOption},
       {"NODE"}},
      arguments, DrainNode);
}

int RunForget(const std::vector<std::string>& arguments) {
  return Invoke(
      {"Usage: ringcache forget NODE [options]\n\n"
       "Removes a spare, or a replica that is down, from the cluster. If it is still running, it exits. Drain\n"
       "any other node first. NODE is its id, four or more characters from the start of that, or its address.",
       {kYesOption},
       {"NODE"}},
      arguments, ForgetNode);
}

int RunResetShard(const std::vector<std::string>& arguments) {
  return Invoke({"Usage: ringcache reset-shard SHARD [options]\n\n"
                 "For a shard that waits for nodes which will not come back. It goes on with the best in-sync copy\n"
                 "that answers, or else empty. Acknowledged writes may be lost.",
                 {{"keep-stale", "", "", "go on with a replica that was not in sync, rather than empty", true},
                  kDryRunOption,
                  kNoWaitOption,
                  kTimeoutOption,
                  kYesOption},
                 {"SHARD"}},
                arguments, ResetShard);
}

}  // namespace ringcache
