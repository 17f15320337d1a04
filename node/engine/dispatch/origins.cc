#include "node/engine/dispatch/origins.h"

namespace ringcache {

OriginId Origins::Add(Origin& origin) {
  const OriginId id{++latest_id_};
  entries_.emplace(id, Entry{&origin, {}});
  return id;
}

Origin* Origins::Find(OriginId id) const {
  const auto found = entries_.find(id);
  return found != entries_.end() ? found->second.origin : nullptr;
}

void Origins::DeliverReply(const ClientKey& client, uint32_t ticket, std::string_view reply) const {
  if (Origin* const origin = Find(client.origin)) origin->DeliverReply(client.client, ticket, reply);
}

void Origins::Reject(const ClientKey& client, uint32_t ticket) const {
  if (Origin* const origin = Find(client.origin)) origin->Reject(client.client, ticket);
}

Buffer& Origins::EventsFor(OriginId id) {
  const auto found = entries_.find(id);
  if (found == entries_.end()) {
    discarded_.Clear(0);
    return discarded_;
  }
  if (found->second.events.empty()) due_.push_back(id);
  return found->second.events;
}

size_t Origins::CountEventBytes() const {
  size_t bytes = 0;
  for (const OriginId id : due_) {
    if (const auto found = entries_.find(id); found != entries_.end()) bytes += found->second.events.size();
  }
  return bytes;
}

// An origin may remove itself while it is called, so its events are taken from it first.
void Origins::DeliverDueEvents() {
  constexpr size_t kKeptBytes = 64 << 10;
  while (!due_.empty()) {
    const auto found = entries_.find(due_.back());
    due_.pop_back();
    if (found == entries_.end()) continue;
    std::swap(scratch_, found->second.events);
    found->second.origin->DeliverEvents(scratch_.view());
    scratch_.Clear(kKeptBytes);
  }
}

}  // namespace ringcache
