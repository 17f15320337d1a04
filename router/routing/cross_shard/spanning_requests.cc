#include "router/routing/cross_shard/spanning_requests.h"

#include <algorithm>

#include "common/base/check.h"

namespace ringcache {

bool SpanningRequests::Takes(const Command& command) {
  using enum CommandId;
  if (command.keys.empty())
    return command.id == kDbSize || command.id == kListKeys || command.id == kFlushDb || command.id == kFlushAll;
  return command.id != kWatch;
}

void SpanningRequests::Send(const Request& request) {
  const bool is_read = IsSplit(request.command->route) && request.command->Has(kRead);
  if (jobs_ != 0 ? is_read || !reads_.empty() : !is_read && !session_.replies().empty())
    return session_.PutOffUntilAnswered();
  if (is_read) {
    ++session_.front_end().counters().cross_shard_commands;
    reads_.push_back(session_.replies().tail());
    requests_.SendCheckedRead(request);
    return ReviewReads();
  }
  const Ticket ticket = session_.Expect(request, Coordinated());
  if (session_.blocked_on() != ticket)
    return Submit(
        Job::OfCommand(session_.handle(), ticket, session_.RequestFlags(), request, session_.options.database));
  ++jobs_;
  const auto finish = [this, ticket](std::string_view reply) {
    const std::unique_ptr<BlockedJob> ended = std::move(blocked_);
    Finish(ticket, reply);
  };
  blocked_ = std::make_unique<BlockedJob>(session_.front_end().loop(), *context_.coordinator, context_.links, session_,
                                          ticket, request, finish);
}

void SpanningRequests::SendTransaction(const Request& packed) {
  auto job = Job::OfTransaction(session_.handle(), session_.replies().tail(), session_.RequestFlags(), packed,
                                session_.transaction().watched(), context_.scripts);
  if (!job) {
    session_.transaction().Unwatch();
    return session_.Answer(packed, [](Reply& reply) { reply.Fail(Error::kCrossSlot); });
  }
  session_.Expect(packed, Coordinated());
  Submit(std::move(*job));
}

void SpanningRequests::Submit(Job job) {
  ++jobs_;
  context_.coordinator->Submit(std::move(job));
}

// Once one read is repeated, so are those behind it, or they could show older values than it does.
void SpanningRequests::ReviewReads() {
  while (!reads_.empty() && requests_.HasAllPieces(reads_.front())) {
    const Ticket ticket = reads_.front();
    reads_.pop_front();
    const auto logged = requests_.ConcludeCheckedRead(ticket, repeating_);
    repeating_ = logged && !reads_.empty();
    if (!logged) continue;
    ++session_.front_end().counters().cross_shard_repeated_reads;
    Job job = Job::OfCommand(session_.handle(), ticket, logged->header().flags,
                             ParseWhole(logged->body(), context_.words), 0);
    job.awaits_earlier_replies = true;
    Submit(std::move(job));
  }
}

void SpanningRequests::OnJobDone(const Job& job, std::string_view reply) {
  if (blocked_ && blocked_->ticket() == job.ticket) return blocked_->OnTried(reply);
  std::set<Peer*> watching;
  for (const Job::SlotUse& use : job.slots) {
    Peer* const peer = use.watches != 0 ? context_.links.PrimaryOf(context_.links.ShardFor(use.slot)) : nullptr;
    if (peer != nullptr && watching.insert(peer).second) peer->Notify(job.client, link::Notice::kUnwatch);
  }
  Finish(job.ticket, reply);
}

void SpanningRequests::Finish(Ticket ticket, std::string_view reply) {
  CHECK(jobs_ != 0);
  --jobs_;
  session_.Complete(ticket, reply);
}

}  // namespace ringcache
