// The queues of clients that wait for a lock or a lease, which has one owner at a time. Only the first in a queue is
// tried, so a release costs the same however many wait. Each queue has an alarm for its entry's deadline, since the
// expirer may reach the entry much later. Part of Waiters.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "node/commands/call.h"
#include "node/engine/blocking/key_map.h"
#include "node/engine/dispatch/caller.h"

namespace ringcache {

class LockQueues final : public LockWaiters {
 private:
  using ByOwner = std::multimap<std::string, ClientKey>;
  struct Member {
    ClientKey who;
    ByOwner::iterator owner;  // the end iterator if it names no owner
  };
  using ByArrival = std::multimap<UnixMillis, Member>;
  struct Queue {
    ByArrival members;
    ByOwner owners;
    UnixMillis alarm = kNoDeadline;
    bool marked = false;  // for Serve; a marked queue is kept even if empty
  };
  using Node = KeyMap<Queue>::Node;  // its slot is the entry's table

 public:
  struct Place {
    Node* queue;
    ByArrival::iterator member;
  };

  // Runs the client's command again. If that answers it, it makes the client Leave and returns true.
  using Attempt = std::function<bool(const ClientKey&)>;

  explicit LockQueues(Keyspace& keyspace) : keyspace_(keyspace) {}

  bool IsPromised(SlotId table, std::string_view key) const override;
  bool any_marked() const { return !marked_.empty(); }
  std::optional<UnixMillis> first_alarm() const;

  // A client that has already waited on another node is ordered by the time at which it began to wait there.
  Place Join(const Wait::Lock& lock, std::string_view key, const Caller& caller);
  void Leave(const Place& place);

  // These mark queues for Serve. MarkOneExpired marks one whose entry has run out, and returns whether there was one.
  void OnChange(const Cell& cell);
  void OnSlotsReplaced(std::span<const SlotRange> slots);
  bool MarkOneExpired(UnixMillis now);

  void Serve(const Attempt& attempt);

 private:
  const Entry* EntryOf(const Node& node) const;
  void SetAlarm(Node& node, UnixMillis alarm);
  void Mark(Node& node);
  void Settle(Node& node);
  static void ServeQueue(Queue& queue, const Attempt& attempt);

  Keyspace& keyspace_;
  KeyMap<Queue> queues_;
  std::set<std::pair<UnixMillis, Node*>> alarms_;
  std::vector<Node*> marked_;
  bool serving_ = false;
};

}  // namespace ringcache
