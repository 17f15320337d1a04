#include "node/engine/blocking/pending_waits.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace ringcache {

UnixMillis PendingWaits::first_deadline() const {
  UnixMillis first = INT64_MAX;
  for (const auto& [client, pending] : pending_waits_) first = std::min(first, pending.deadline);
  return first;
}

void PendingWaits::PollAll(UnixMillis now) {
  Buffer bytes;
  for (auto next = pending_waits_.begin(); next != pending_waits_.end();) {
    const auto pending = next++;
    Reply reply(bytes, pending->second.protocol);
    pending->second.check(reply, pending->second.deadline < now);
    if (reply.size() == 0) continue;
    const auto done = pending_waits_.extract(pending);
    origins_.DeliverReply(done.key(), done.mapped().ticket, reply.bytes());
  }
}

void PendingWaits::Unblock(const ClientKey& client, link::Notice::What how) {
  const auto done = pending_waits_.extract(client);
  if (!done) return;
  Buffer bytes;
  Reply reply(bytes, done.mapped().protocol);
  if (how == link::Notice::kTimeOut) done.mapped().check(reply, true);
  if (how == link::Notice::kInterrupt) reply.Fail(Error::kUnblocked);
  origins_.DeliverReply(client, done.mapped().ticket, bytes.view());
}

void PendingWaits::EndAllOf(OriginId origin) {
  std::erase_if(pending_waits_, [&](const auto& pending) { return pending.first.origin == origin; });
}

void PendingWaits::RejectAll() {
  for (const auto& [client, pending] : std::exchange(pending_waits_, {})) origins_.Reject(client, pending.ticket);
}

}  // namespace ringcache
