#include "node/engine/blocking/watches.h"

namespace ringcache {

void Watches::Watch(const Caller& caller, ArgList keys) {
  Watcher& watcher = watchers_[caller.who];
  ++watcher.commands;
  for (const std::string_view key : keys) {
    // Remove the key now if it has already expired, so that its removal does not later count as a change.
    keyspace_.Find(caller.slot, key, HashKey(key));
    Node& node = keys_.FindOrAdd(caller.slot, key);
    if (watcher.changes_seen.emplace(&node, node.value.changes).second) ++node.value.watchers;
  }
}

bool Watches::End(const ClientKey& client, int64_t commands) {
  const auto found = watchers_.find(client);
  if (found == watchers_.end()) return commands == 0;
  bool unchanged = found->second.commands == commands;
  for (const auto& [node, seen] : found->second.changes_seen) {
    // Remove the key now if it has expired since WATCH, which counts as a change.
    if (commands != 0) keyspace_.Find(node->slot, node->key, node->hash);
    unchanged &= node->value.changes == seen;
    if (--node->value.watchers == 0) keys_.Erase(*node);
  }
  watchers_.erase(found);
  return unchanged || commands == 0;
}

void Watches::EndAllOf(OriginId origin) {
  for (auto next = watchers_.lower_bound({origin, 0}); next != watchers_.end() && next->first.origin == origin;) {
    End(ClientKey((next++)->first));
  }
}

void Watches::EndUnserved() {
  for (auto next = watchers_.begin(); next != watchers_.end();) {
    const auto& [client, watcher] = *next++;
    if (!keyspace_.Serves(watcher.changes_seen.begin()->first->slot)) End(ClientKey(client));
  }
}

void Watches::OnSlotsReplaced(std::span<const SlotRange> slots) {
  keys_.ForEachIn(slots, [&](Node& node) {
    if (keyspace_.keys(node.slot).Find(node.key, node.hash) != nullptr) ++node.value.changes;
  });
}

}  // namespace ringcache
