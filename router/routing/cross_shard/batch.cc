#include "router/routing/cross_shard/batch.h"

#include <algorithm>
#include <map>

#include "common/base/failpoint.h"
#include "common/resp/reply_reader.h"
#include "router/routing/retry_policy.h"

namespace ringcache {

using link::PartReply;
using link::PartRequest;

// After a conflict the parts are prepared one by one in their order, and wait for their locks. So no two batches wait
// for each other.
Batch::Batch(const Links& links, ScriptMirror& scripts, link::BatchId id, std::vector<Job> jobs, ReadRoom room)
    : links_(links),
      scripts_(scripts),
      id_(id),
      jobs_(std::move(jobs)),
      durable_(jobs_.front().writes),
      read_room_(room.bytes) {
  plan_ = std::make_unique<BatchPlan>(BatchPlan::Describe(Divide(), jobs_));
  DivideReads(room.first_job_free ? 1 : 0);
  home_ = parts_.front().first_slot;
  failpoint::Reach("batch-preparing");
  if (parts_.size() == 1 || std::ranges::any_of(jobs_, &Job::met_conflict)) {
    Ask(parts_.front(), PartRequest::kPrepareOrWait);
    return;
  }
  for (Part& part : parts_) Ask(part, PartRequest::kPrepare);
}

Batch::Batch(const Links& links, ScriptMirror& scripts, link::BatchId id, SlotId home, SlotId reporter)
    : links_(links), scripts_(scripts), id_(id), home_(home), stage_(Stage::kFetchingPlan) {
  parts_ = {{.first_slot = home}, {.first_slot = reporter, .state = Part::State::kAnswered}};
  Ask(parts_.front(), PartRequest::kQuery);
}

// Makes a part for each shard that the jobs need, and returns their slots.
Phase::PartSlots Batch::Divide() {
  const std::vector<ShardId>& owners = links_.map().owners;
  std::map<ShardId, std::pair<std::vector<SlotId>, std::vector<link::Need>>> shards;
  LockScope scope = LockScope::kKeys;
  for (uint32_t number = 0; number < jobs_.size(); ++number) {
    scope = std::max(scope, jobs_[number].scope);
    for (const Job::SlotUse& use : jobs_[number].slots) {
      auto& [slots, needs] = shards[owners[use.slot]];
      slots.push_back(use.slot);
      if (use.bytes == 0 && use.watches == 0) continue;
      if (needs.empty() || needs.back().job != number) needs.push_back({number, jobs_[number].client, 0, 0});
      needs.back().watches += use.watches;
      needs.back().bytes += use.bytes;
    }
  }
  const SlotId end = scope == LockScope::kKeys ? 0 : scope == LockScope::kDatabase0 ? kShardedSlots : kSlotCount;
  for (SlotId slot = 0; slot < end; ++slot) shards[owners[slot]].first.push_back(slot);

  Phase::PartSlots parts;
  for (auto& [shard, wanted] : shards) {
    auto& [slots, needs] = wanted;
    if (!std::ranges::is_sorted(slots)) std::ranges::sort(slots);
    std::vector<SlotRange>& ranges = parts.emplace_back();
    for (const SlotId slot : slots) {
      if (ranges.empty() || slot >= ranges.back().end) AppendSlot(ranges, slot);
    }
    parts_.push_back({slots.front(), std::move(needs)});
  }
  return parts;
}

void Batch::DivideReads(uint32_t first_job) {
  for (uint32_t number = first_job; number < jobs_.size(); ++number) {
    for (auto& [read, key] : jobs_[number].reads) {
      read.job = number;
      parts_[plan_->phase().PartOf(read.slot)]
          .reads.append(reinterpret_cast<const char*>(&read), sizeof(read))
          .append(key);
    }
  }
}

void Batch::Ask(Part& part, Action action) {
  part.state = Part::State::kDue;
  part.action = action;
}

PartRequest Batch::RequestFor(Action action, uint32_t count) const {
  return {id_, count, home_, action, link::ToBool(durable_)};
}

void Batch::SendDue() {
  bool stalled = false;
  for (size_t index = 0; index < parts_.size() && !ended(); ++index) {
    const Part& part = parts_[index];
    if (part.state != Part::State::kDue) continue;
    if (Peer* const peer = PeerFor(part.first_slot)) {
      Send(index, *peer);
      continue;
    }
    troubled_ = links_.ShardFor(part.first_slot);
    stalled = true;
    if (!durable_ || part.action <= PartRequest::kPrepareOrWait) Abort({Outcome::kNotExecuted, troubled_});
    if (stage_ == Stage::kAborting) End({Outcome::kUnknown, troubled_});
  }
  if (stalled && !stalled_since_) stalled_since_ = SteadyNow();
  // Its clients wait no longer, but it still has to be settled.
  if (stalled_since_ && !outcome_ && SteadyNow() - *stalled_since_ >= kShardTimeout)
    outcome_ = {Outcome::kUnknown, troubled_};
}

void Batch::Send(size_t index, Peer& peer) {
  Part& part = parts_[index];
  part.state = Part::State::kSent;
  part.peer = peer.index;
  const link::Header header{.slot = part.first_slot};
  if (part.action == PartRequest::kRunPhase || part.action == PartRequest::kRunLastPhase) {
    scripts_.Tell(peer);
    return peer.Send(header, RequestFor(part.action, phases_), plan_->phase().operations(index));
  }
  if (part.action > PartRequest::kPrepareOrWait) return peer.Send(header, RequestFor(part.action));
  Buffer wanted;
  link::AppendSlotRanges(wanted, plan_->parts()[index]);
  if (!part.needs.empty())
    wanted.Append({reinterpret_cast<const char*>(part.needs.data()), part.needs.size() * sizeof(link::Need)});
  Reply(wanted, Protocol::kResp2).Bulk(part.reads);
  PartRequest prepare = RequestFor(part.action, static_cast<uint32_t>(part.needs.size()));
  prepare.read_room = read_room_;
  if (index == 0) prepare.jobs = static_cast<uint32_t>(jobs_.size());
  peer.Send(header, prepare, wanted.view(), index == 0 && durable_ ? plan_->text() : "");
}

// A router that is cut off from one shard leaves the batch to those that are not.
void Batch::KeepAlive() const {
  if (stalled_since_) return;
  for (const Part& part : parts_) {
    Peer* const peer = PeerFor(part.first_slot);
    if (peer != nullptr && part.state != Part::State::kUntouched)
      peer->Send({.slot = part.first_slot}, RequestFor(PartRequest::kKeepAlive));
  }
}

bool Batch::AllAnswered() const {
  return std::ranges::all_of(parts_, [](const Part& part) { return part.state == Part::State::kAnswered; });
}

void Batch::OnReply(const Peer& peer, SlotId first_slot, const link::Decoded<PartReply>& reply) {
  if (ended()) return;
  const auto part = std::ranges::find(parts_, first_slot, &Part::first_slot);
  if (part == parts_.end() || part->state != Part::State::kSent || part->peer != peer.index ||
      part->action != reply.action || (stage_ == Stage::kRunning && reply.count != phases_)) {
    return;
  }
  const size_t index = part - parts_.begin();
  if (reply.result != PartReply::kDone) troubled_ = peer.shard;
  // The shard may have the part all the same, and is asked again when it serves.
  if (reply.result == PartReply::kNotOwner && durable_ && part->action > PartRequest::kPrepareOrWait) {
    part->state = Part::State::kDue;
    if (!stalled_since_) stalled_since_ = SteadyNow();
    return;
  }
  part->state = Part::State::kAnswered;
  if (AllAnswered()) stalled_since_.reset();
  if (stage_ == Stage::kFetchingPlan) return OnPlan(reply);
  if (stage_ == Stage::kPreparing) return OnPrepareReply(index, reply);
  if (stage_ == Stage::kAborting) {
    if (reply.result == PartReply::kDone) return Abort({Outcome::kNotExecuted, troubled_});
    if (AllAnswered()) End({Outcome::kUnknown, troubled_});
    return;
  }
  // Another router has finished it, or the shard has lost its journal.
  if (reply.result != PartReply::kDone) return Abort({durable_ ? Outcome::kUnknown : Outcome::kNotExecuted, troubled_});
  plan_->phase().TakeResults(index, reply.payload);
  if (!AllAnswered()) return;
  failpoint::Reach(last_phase_ ? "batch-finished" : "batch-phase-done");
  if (last_phase_) return End({Outcome::kRan, troubled_ != kNoShard ? troubled_ : peer.shard});
  RunNextPhase();
}

void Batch::OnPlan(const link::Decoded<PartReply>& reply) {
  if (reply.result != PartReply::kDone) return Abort({Outcome::kUnknown});
  ReplyReader words(reply.payload);
  words.Bulk();
  plan_ = std::make_unique<BatchPlan>(std::string(words.Bulk()));
  parts_.clear();
  for (const auto& slots : plan_->parts()) Ask(parts_.emplace_back(Part{slots.front().begin}), PartRequest::kQuery);
  stage_ = Stage::kPreparing;
}

void Batch::OnPrepareReply(size_t index, const link::Decoded<PartReply>& reply) {
  switch (reply.result) {
    case PartReply::kDone: break;
    case PartReply::kConflict: return Abort({Outcome::kConflict});
    case PartReply::kRefused: return Abort({Outcome::kRefused, troubled_, std::string(reply.payload)});
    default: return reply.action == PartRequest::kQuery ? OnAbsent(index) : Abort({Outcome::kNotExecuted, troubled_});
  }
  plan_->TakeVetoes(ReplyReader(reply.payload).Bulk());
  if (index + 1 < parts_.size() && parts_[index + 1].state == Part::State::kUntouched)
    return Ask(parts_[index + 1], PartRequest::kPrepareOrWait);
  if (!AllAnswered()) return;
  // A part that was found absent long ago may have been prepared after all. Only asking afresh can tell.
  if (durable_ && SteadyNow() - began_ > link::kFenceKept / 2) {
    began_ = SteadyNow();
    for (Part& part : parts_) Ask(part, PartRequest::kQuery);
    return;
  }
  failpoint::Reach("batch-prepared");
  stage_ = Stage::kRunning;
  RunNextPhase();
}

// The batch was never committed, or it has run and been forgotten. A part that has yet to run a phase shows which.
void Batch::OnAbsent(size_t index) {
  if (jobs_.empty() || parts_.back().state == Part::State::kUntouched) return Abort({Outcome::kNotExecuted, troubled_});
  if (parts_.size() == 1) return End({Outcome::kUnknown, troubled_});
  stage_ = Stage::kAborting;
  for (Part& part : parts_) {
    if (&part != &parts_[index]) Ask(part, PartRequest::kAbort);
  }
}

void Batch::RunNextPhase() {
  ++phases_;
  last_phase_ = plan_->PlanPhase();
  for (size_t index = 0; index < parts_.size(); ++index) {
    if (last_phase_ || !plan_->phase().operations(index).empty())
      Ask(parts_[index], last_phase_ ? PartRequest::kRunLastPhase : PartRequest::kRunPhase);
  }
}

void Batch::OnLost(const Peer& peer, const NodeLink::Loss& loss) {
  for (Part& part : parts_) {
    if (part.state != Part::State::kSent || part.peer != peer.index || ended()) continue;
    troubled_ = peer.shard;
    const bool prepares = part.action <= PartRequest::kPrepareOrWait;
    Ask(part, prepares ? PartRequest::kQuery : part.action);
    // A part that has not been asked yet holds no lock, so the batch must not run after its clients have given up.
    const bool cannot_have_committed = loss.orderly || parts_.back().state == Part::State::kUntouched;
    if (!durable_ || (prepares && cannot_have_committed)) Abort({Outcome::kNotExecuted, troubled_});
  }
}

// A part that misses this reports the batch, and whoever settles it finds that another part is absent.
void Batch::Abort(Outcome outcome) {
  for (const Part& part : parts_) {
    Peer* const peer = PeerFor(part.first_slot);
    if (peer != nullptr && part.state != Part::State::kUntouched)
      peer->Send({.slot = part.first_slot}, RequestFor(PartRequest::kAbort));
  }
  End(std::move(outcome));
}

void Batch::End(Outcome outcome) {
  stage_ = Stage::kEnded;
  outcome_ = std::move(outcome);
}

std::vector<SlotId> Batch::PartsToForget() const {
  std::vector<SlotId> slots;
  for (const Part& part : parts_) {
    if (durable_ && outcome_->kind == Outcome::kRan) slots.push_back(part.first_slot);
  }
  return slots;
}

}  // namespace ringcache
