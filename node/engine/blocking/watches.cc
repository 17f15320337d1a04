#include "node/engine/blocking/watches.h"

#include <algorithm>

namespace ringcache {

void Watches::Watch(const Caller& caller, ArgList keys) {
  Watcher& watcher = watchers_[caller.who];
  watcher.keys += std::ssize(keys);
  for (const std::string_view key : keys) {
    // Remove the key now if it has already expired, so that its removal does not later count as a change.
    const SlotId slot = caller.slot == kManySlots ? KeySlot(key) : caller.slot;
    keyspace_.Find(slot, key, HashKey(key));
    Node& node = keys_.FindOrAdd(slot, key);
    if (watcher.changes_seen.emplace(&node, node.value.changes).second) ++node.value.watchers;
  }
}

bool Watches::Unchanged(const ClientKey& client, int64_t keys) {
  const auto found = watchers_.find(client);
  if (found == watchers_.end() || found->second.keys != keys) return false;
  return std::ranges::all_of(found->second.changes_seen, [&](const auto& watched) {
    const auto& [node, seen] = watched;
    // A key that has expired since is removed now, which is a change.
    keyspace_.Find(node->slot, node->key, node->hash);
    return node->value.changes == seen;
  });
}

bool Watches::End(const ClientKey& client, int64_t keys) {
  const bool unchanged = keys == 0 || Unchanged(client, keys);
  const auto ended = watchers_.extract(client);
  if (!ended) return unchanged;
  for (const auto& [node, seen] : ended.mapped().changes_seen) {
    if (--node->value.watchers == 0) keys_.Erase(*node);
  }
  return unchanged;
}

void Watches::EndAllOf(OriginId origin) {
  for (auto next = watchers_.lower_bound({origin, 0}); next != watchers_.end() && next->first.origin == origin;) {
    End(ClientKey((next++)->first));
  }
}

void Watches::EndUnserved() {
  for (auto next = watchers_.begin(); next != watchers_.end();) {
    const auto& [client, watcher] = *next++;
    const auto served = [&](const auto& watched) { return keyspace_.Serves(watched.first->slot); };
    if (!std::ranges::all_of(watcher.changes_seen, served)) End(ClientKey(client));
  }
}

void Watches::OnSlotsReplaced(std::span<const SlotRange> slots) {
  keys_.ForEachIn(slots, [&](Node& node) {
    if (keyspace_.keys(node.slot).Find(node.key, node.hash) != nullptr) ++node.value.changes;
  });
}

}  // namespace ringcache
