// ringcache scale, weight and move: the changes that move slots.
#include <fmt/core.h>

#include <stdexcept>

#include "common/base/numbers.h"
#include "common/options/server_options.h"
#include "router/cli/inspection/diagnosis.h"
#include "router/cli/subcommands.h"
#include "router/cli/topology/progress.h"

namespace ringcache {
namespace {

std::vector<Option> WithMoveOptions(const std::vector<Option>& own) {
  return Join({own,
               {kDryRunOption,
                {"rate", "SIZE", "0", "bytes a second that each shard sends at most, such as 20mb; 0 for no limit"},
                kNoWaitOption,
                kTimeoutOption,
                kForceOption,
                kYesOption}});
}

// Measures what the request would move, makes it, and waits until `reached` holds.
template <class Request>
Verdict Reshape(Invocation& call, const ClusterStatus& status, Request request,
                const std::function<bool(const ClusterStatus&)>& reached, const std::string& outcome) {
  Progress progress(call);
  request.mutable_pace()->set_rate(call.options.Bytes("rate"));
  request.mutable_pace()->set_dry_run(true);
  const ClusterMap after = call.admin.Change(request).map;
  MovePlan plan = MovePlan::Measure(call.admin, status, after);
  if (plan.moves.empty()) call.report.Say("No slot has to move.");
  ReportNodesNeeded(status, after, call.report);
  if (const auto verdict = plan.Review(call)) return *verdict;

  progress.Expect(status, std::move(plan));
  request.mutable_pace()->set_dry_run(false);
  const ClusterChange change = call.admin.Change(request);
  const auto judge = [&](const ClusterStatus& now) {
    if (now.map.shape != change.map.shape || now.map.goal != change.map.goal) return Progress::State::kCalledOff;
    return reached(now) ? Progress::State::kDone : Progress::State::kUnderWay;
  };
  return progress.Await(change, judge, [&](const ClusterStatus&) { return outcome; });
}

Verdict CancelMoves(Invocation& call) {
  for (const std::string_view name : {"shards", "replicas", "dry-run", "force"}) {
    if (call.options.Given(name)) call.options.Refuse(name, "does not go with --cancel");
  }
  call.admin.Status();
  call.report.Tell("notes", call.admin.Change(v1::CancelRequest()).notes);
  return Verdict::kFine;
}

Verdict ScaleCluster(Invocation& call) {
  const Options& options = call.options;
  if (options.Switch("cancel")) return CancelMoves(call);
  v1::ScaleRequest request;
  if (options.Given("shards")) request.set_shards(options.Integer("shards", 1, kMaxShards));
  if (options.Given("replicas")) request.set_replicas(options.Integer("replicas", 0, kMaxReplicas));
  const ClusterStatus status = call.admin.Status();
  const uint32_t shards = request.has_shards() ? request.shards() : status.map.shape.shards;
  const uint32_t replicas = request.has_replicas() ? request.replicas() : status.map.shape.replicas;
  call.report.Set("shards", shards);
  call.report.Set("replicas", replicas);
  if (replicas == 0 && status.map.shape.replicas != 0 && !options.Switch(kDryRunOption.name))
    call.ConfirmAtTerminal("With no replicas, a shard is down whenever its node is. Go ahead?");
  return Reshape(
      call, status, request, &ClusterStatus::settled,
      fmt::format("The cluster has {} with {} each.", CountOf(shards, "shard"), CountOf(replicas, "replica")));
}

Verdict WeighShard(Invocation& call) {
  int64_t weight = 0;
  if (!ParseInteger(call.options.Operand(1), weight) || weight < 1 || weight > kMaxWeight) {
    throw std::runtime_error(
        fmt::format("the weight '{}' is not a whole number from 1 to {}", call.options.Operand(1), kMaxWeight));
  }
  const ClusterStatus status = call.admin.Status();
  v1::WeightRequest request;
  request.set_shard(Invocation::NamedShard(status.map, call.options.Operand(0)).id);
  request.set_weight(weight);
  return Reshape(
      call, status, request, [](const ClusterStatus& now) { return now.map.owners == now.map.goal; },
      fmt::format("Shard {} has the share of weight {}.", request.shard(), weight));
}

Verdict MoveDatabase(Invocation& call) {
  for (const std::string_view name : {"db", "to"}) {
    if (!call.options.Given(name)) call.options.Refuse(name, "is missing; see --help");
  }
  if (call.options.Text("db") == "0")
    call.options.Refuse("db", "database 0 is spread over all shards; ringcache weight changes a shard's part of it");
  const auto database = static_cast<int>(call.options.Integer("db", 1, kDatabaseCount - 1));
  const ClusterStatus status = call.admin.Status();
  const ShardId shard = Invocation::NamedShard(status.map, call.options.Text("to")).id;
  v1::MoveDatabaseRequest request;
  request.set_database(database);
  request.set_shard(shard);
  return Reshape(
      call, status, request, [&](const ClusterStatus& now) { return now.map.owners[PinnedSlot(database)] == shard; },
      fmt::format("Database {} is on shard {}.", database, shard));
}

}  // namespace

int RunScale(const std::vector<std::string>& arguments) {
  return Invoke({"Usage: ringcache scale [--shards N] [--replicas N] [options]\n\n"
                 "Changes the number of shards or replicas while clients go on, and returns when the cluster has that\n"
                 "shape. It uses spare nodes first. The routers carry the change out, so it finishes even if this\n"
                 "command ends. With neither number, it resumes a change that was cancelled, or sets another --rate.",
                 WithMoveOptions({{"shards", "N", "", "how many the cluster is to have", true},
                                  {"replicas", "N", "", "how many each shard is to have", true},
                                  {"cancel", "", "", "stop all moves, and leave each slot where it is now", true}})},
                arguments, ScaleCluster);
}

int RunWeight(const std::vector<std::string>& arguments) {
  return Invoke({"Usage: ringcache weight SHARD WEIGHT [options]\n\n"
                 "Gives a shard a share of database 0 in proportion to WEIGHT, and moves the slots. Shards begin with\n"
                 "a weight of 1.",
                 WithMoveOptions({}),
                 {"SHARD", "WEIGHT"}},
                arguments, WeighShard);
}

int RunMove(const std::vector<std::string>& arguments) {
  return Invoke({"Usage: ringcache move --db N --to SHARD [options]\n\n"
                 "Moves one of the databases 1 to 15, each of which is whole on one shard, while clients go on.",
                 WithMoveOptions({{"db", "N", "", "the database", true}, {"to", "SHARD", "", "its new shard", true}})},
                arguments, MoveDatabase);
}

}  // namespace ringcache
