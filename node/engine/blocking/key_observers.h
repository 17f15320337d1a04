// Passes each change of a key to its observers: watchers, waiters, tracking clients and subscribers.
#pragma once

#include "node/engine/blocking/notifier.h"
#include "node/engine/blocking/tracker.h"
#include "node/engine/blocking/waiters.h"
#include "node/engine/blocking/watches.h"

namespace ringcache {

class KeyObservers final : private KeyspaceObserver {
 public:
  KeyObservers(Keyspace& keyspace, Origins& origins, Waiters::Retry retry)
      : topics(origins), tracker(origins), watches(keyspace), waiters(keyspace, origins, std::move(retry)) {
    keyspace.set_observer(this);
  }

  // Names the client and the command that make the next changes.
  void Attribute(const ClientKey& writer, const Command* command) {
    writer_ = writer;
    command_ = command;
  }

  void EndAllOf(OriginId origin);

  Topics topics;
  Notifier notifier{topics};
  Tracker tracker;
  Watches watches;
  Waiters waiters;

 private:
  void OnChange(const Cell& cell, const Change& change) override;
  void OnLeaseEnded(const Cell& key) override { waiters.OnChange(key); }
  void OnMiss(SlotId slot, std::string_view key) override;
  void OnSlotsReplaced(std::span<const SlotRange> slots) override;

  ClientKey writer_;
  const Command* command_ = nullptr;
};

}  // namespace ringcache
