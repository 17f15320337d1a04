#include "node/engine/blocking/errands.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace ringcache {

UnixMillis Errands::first_deadline() const {
  UnixMillis first = INT64_MAX;
  for (const auto& [client, errand] : errands_) first = std::min(first, errand.deadline);
  return first;
}

void Errands::PollAll(UnixMillis now) {
  Buffer bytes;
  for (auto next = errands_.begin(); next != errands_.end();) {
    const auto errand = next++;
    Reply reply(bytes, errand->second.protocol);
    errand->second.check(reply, errand->second.deadline < now);
    if (reply.size() == 0) continue;
    const auto done = errands_.extract(errand);
    done.key().origin->DeliverReply(done.key().client, done.mapped().request, reply.bytes());
  }
}

void Errands::Unblock(const ClientKey& client, link::Notice how) {
  const auto done = errands_.extract(client);
  if (!done) return;
  Buffer bytes;
  Reply reply(bytes, done.mapped().protocol);
  if (how == link::Notice::kTimeOut) done.mapped().check(reply, true);
  if (how == link::Notice::kInterrupt) reply.Fail(Error::kUnblocked);
  client.origin->DeliverReply(client.client, done.mapped().request, bytes.view());
}

void Errands::Forget(Origin& origin) {
  std::erase_if(errands_, [&](const auto& errand) { return errand.first.origin == &origin; });
}

void Errands::RejectAll() {
  for (const auto& [client, errand] : std::exchange(errands_, {})) client.origin->Reject(client.client, errand.request);
}

}  // namespace ringcache
