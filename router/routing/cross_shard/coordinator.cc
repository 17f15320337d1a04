#include "router/routing/cross_shard/coordinator.h"

#include <algorithm>
#include <ranges>

#include "router/routing/retry_policy.h"
#include "router/routing/scatter.h"

namespace ringcache {
namespace {

constexpr size_t kMostJobs = 256;
constexpr size_t kMostJobBytes = 1 << 20;
constexpr size_t kMostLargeJobs = 8;
constexpr uint32_t kMostReadBytes = 1 << 20;

// The next batch waits this long for the one before, which may be held up by a shard that the next does not need.
constexpr Millis kWaitForBatch{5};

// A full one is awaited longer, as each takes several times its size in memory.
constexpr Millis kWaitForFullBatch{200};

// A job that has failed for this long gets a batch of its own, so that it takes no other down with it.
constexpr Millis kTimeToGoAlone{200};

}  // namespace

void Coordinator::Submit(Job job) {
  ++front_end_.counters().cross_shard_commands;
  queue_.push_back(std::move(job));
  Schedule();
}

bool Coordinator::Withdraw(uint32_t client, Ticket ticket) {
  return std::erase_if(queue_, [&](const Job& job) { return job.client == client && job.ticket == ticket; }) != 0;
}

void Coordinator::Schedule() {
  if (std::exchange(scheduled_, true)) return;
  loop_.AtEndOfTurn([this] {
    scheduled_ = false;
    Advance();
  });
}

void Coordinator::Advance() {
  const Instant now = SteadyNow();
  for (const bool durable : {true, false}) {
    const bool awaited = std::ranges::any_of(batches_ | std::views::values, [&](const Batch& batch) {
      const Millis wait = batch.bytes() >= kMostJobBytes ? kWaitForFullBatch : kWaitForBatch;
      return batch.durable() == durable && now - batch.began() < wait;
    });
    if (!awaited && !queue_.empty()) StartBatch(durable);
  }
  for (auto batch = batches_.begin(); batch != batches_.end();) {
    batch = Review(batch->second) ? batches_.erase(batch) : std::next(batch);
  }
  if ((queue_.empty() && batches_.empty() && to_forget_.empty()) || std::exchange(timer_runs_, true)) return;
  timer_.After(kWaitForBatch, [this] {
    timer_runs_ = false;
    SendForgets();
    Advance();
  });
}

std::optional<ShardId> Coordinator::FindShardDown(const Job& job) const {
  for (const Job::SlotUse& use : job.slots) {
    if (const ShardId shard = links_.ShardFor(use.slot); links_.Serving(shard) == nullptr) return shard;
  }
  if (job.scope == LockScope::kKeys) return std::nullopt;
  for (const Placement::Holding& holding : links_.placement().holdings) {
    const bool needed = job.scope == LockScope::kEverything || holding.slots.front().begin < kShardedSlots;
    if (needed && links_.Serving(holding.shard) == nullptr) return holding.shard;
  }
  return std::nullopt;
}

// Takes the jobs that may go now out of the queue, and leaves the others in their order.
void Coordinator::StartBatch(bool durable) {
  const Instant now = SteadyNow();
  std::vector<Job> jobs;
  std::set<uint32_t> passed_over;
  std::bitset<kSlotCount> written;
  size_t bytes = 0;
  for (Job& job : std::exchange(queue_, {})) {
    const auto has_same_client = [&](const Job& earlier) { return earlier.client == job.client; };
    const auto watches_written = [&](const Job::SlotUse& use) { return use.watches != 0 && written[use.slot]; };
    const bool its_turn = !busy_clients_.contains(job.client) && !passed_over.contains(job.client) &&
                          (!job.awaits_earlier_replies || std::ranges::any_of(jobs, has_same_client) ||
                           front_end_.session(job.client)->replies().head() == job.ticket);
    const auto down = its_turn ? FindShardDown(job) : std::nullopt;
    if (down && now - links_.DownSince(*down) >= kShardTimeout && std::ranges::none_of(jobs, has_same_client)) {
      Answer(job, ShardError(Error::kShardDown, *down));
      continue;
    }
    const bool alone = job.failing_since && now - *job.failing_since > kTimeToGoAlone;
    // Watches are checked before any job of the batch runs.
    if (!its_turn || down || job.writes != durable || job.not_before > now || jobs.size() == kMostJobs ||
        bytes >= kMostJobBytes || std::ranges::any_of(job.slots, watches_written) ||
        (alone && std::ranges::any_of(jobs, has_same_client))) {
      passed_over.insert(job.client);
      queue_.push_back(std::move(job));
    } else if (alone) {
      std::vector<Job> single;
      single.push_back(std::move(job));
      Begin(std::move(single));
    } else {
      for (const Job::SlotUse& use : job.slots) written[use.slot] = durable;
      if (durable && job.scope != LockScope::kKeys) written.set();
      bytes += job.steps.size() + (job.large ? kMostJobBytes / kMostLargeJobs : 0);
      jobs.push_back(std::move(job));
    }
  }
  if (!jobs.empty()) Begin(std::move(jobs));
}

void Coordinator::Begin(std::vector<Job>&& jobs) {
  SendForgets();
  ++front_end_.counters().cross_shard_batches;
  for (const Job& job : jobs) {
    busy_clients_.insert(job.client);
    // A shard may report a change to a key before the job's reply is whole.
    front_end_.session(job.client)->output().PushesFollow(job.ticket);
  }
  const link::BatchId id{links_.origin(), ++latest_number_};
  batches_.try_emplace(id, links_, scripts_, id, std::move(jobs), TakeReadRoom());
}

// While clients' memory is short, large reads go at a trickle. They cannot stop, as it may be they that others wait
// for.
Batch::ReadRoom Coordinator::TakeReadRoom() {
  constexpr Millis kTrickle{100};
  if (!front_end_.memory().budget().crowded()) return {kMostReadBytes, true};
  const bool due = SteadyNow() >= next_large_read_;
  if (due) next_large_read_ = SteadyNow() + kTrickle;
  return {0, due};
}

// Returns whether the batch has ended.
bool Coordinator::Review(Batch& batch) {
  batch.SendDue();
  if (batch.outcome() && !batch.jobs().empty()) Conclude(batch);
  if (!batch.ended()) return false;
  for (const SlotId slot : batch.PartsToForget()) to_forget_.emplace_back(batch.id(), slot);
  Schedule();
  return true;
}

void Coordinator::Conclude(Batch& batch) {
  using enum Batch::Outcome::Kind;
  const Batch::Outcome& outcome = *batch.outcome();
  const Instant now = SteadyNow();
  std::vector<Job> again;
  std::vector<Job> jobs = std::exchange(batch.jobs(), {});
  front_end_.counters().cross_shard_conflicts += outcome.kind == kConflict ? 1 : 0;
  for (size_t number = 0; number < jobs.size(); ++number) {
    Job& job = jobs[number];
    busy_clients_.erase(job.client);
    const auto on_that_shard = [&](const Job::SlotUse& use) { return links_.ShardFor(use.slot) == outcome.shard; };
    Reply reply(reply_, job.protocol());
    if (outcome.kind == kRan && batch.plan().IsPutOff(number)) {
      job.large = true;
      if (front_end_.memory().budget().crowded()) job.not_before = now + kWaitForBatch;
      again.push_back(std::move(job));
    } else if (outcome.kind == kRan && batch.plan().WriteReply(number, reply)) {
      done_(job, reply.bytes());
    } else if (outcome.kind == kRan || outcome.kind == kUnknown) {
      Answer(job, ShardError(Error::kShardLost, outcome.shard));
    } else if (outcome.kind == kRefused &&
               (job.scope != LockScope::kKeys || std::ranges::any_of(job.slots, on_that_shard))) {
      Answer(job, outcome.error);
    } else if (outcome.kind == kNotExecuted && now - job.failing_since.value_or(now) >= kShardTimeout) {
      Answer(job, ShardError(Error::kShardDown, outcome.shard));
    } else {
      job.met_conflict |= outcome.kind == kConflict;
      if (outcome.kind == kNotExecuted) {
        job.failing_since = job.failing_since.value_or(now);
        job.not_before = now + std::clamp<Instant::duration>((now - *job.failing_since) / 4, Millis(1), Millis(50));
      }
      again.push_back(std::move(job));
    }
    reply_.Clear();
  }
  queue_.insert(queue_.begin(), std::make_move_iterator(again.begin()), std::make_move_iterator(again.end()));
}

void Coordinator::Answer(const Job& job, std::string_view error) {
  Buffer bytes;
  Reply reply(bytes, job.protocol());
  WriteRefusal(job.form, error, reply);
  done_(job, reply.bytes());
}

// With the next batch if one follows soon, which saves the shards a record. A part that misses this reports the batch.
void Coordinator::SendForgets() {
  for (const auto& [id, slot] : to_forget_) {
    if (Peer* const peer = links_.Serving(links_.ShardFor(slot)))
      peer->Send({.slot = slot},
                 link::PartRequest{.batch = id, .action = link::PartRequest::kForget, .durable = link::Bool::kTrue});
  }
  to_forget_.clear();
}

bool Coordinator::OnFrame(const Peer& peer, const link::Frame& frame) {
  if (const auto report = frame.As<link::PartAbandoned>()) {
    if (report->home >= kSlotCount || frame.header().slot >= kSlotCount) return false;
    const bool added =
        batches_.try_emplace(report->batch, links_, scripts_, report->batch, report->home, SlotId{frame.header().slot})
            .second;
    front_end_.counters().cross_shard_recoveries += added ? 1 : 0;
    Schedule();
    return true;
  }
  const auto reply = frame.As<link::PartReply>();
  if (!reply) return false;
  if (const auto batch = batches_.find(reply->batch); batch != batches_.end()) {
    batch->second.OnReply(peer, frame.header().slot, *reply);
    // A shard that does not serve is asked again only by the timer.
    if (reply->result != link::PartReply::kNotOwner && Review(batch->second)) batches_.erase(batch);
  }
  return true;
}

void Coordinator::OnLost(const Peer& peer, const NodeLink::Loss& loss) {
  for (Batch& batch : batches_ | std::views::values) batch.OnLost(peer, loss);
  if (!batches_.empty()) Schedule();
}

void Coordinator::Tick() const {
  for (const Batch& batch : batches_ | std::views::values) batch.KeepAlive();
}

}  // namespace ringcache
