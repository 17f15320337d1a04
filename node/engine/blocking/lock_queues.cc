#include "node/engine/blocking/lock_queues.h"

#include <algorithm>

namespace ringcache {

// Returns the entry even if it has expired. Only commands and the expirer may remove it, since that is a change.
const Entry* LockQueues::EntryOf(const Node& node) const { return keyspace_.keys(node.slot).Find(node.key, node.hash); }

bool LockQueues::IsPromised(SlotId table, std::string_view key) const {
  if (queues_.empty() || serving_) return false;
  const Node* const node = queues_.Find(table, key, HashKey(key));
  if (node == nullptr || node->value.members.empty()) return false;
  const Entry* const entry = EntryOf(*node);
  return entry == nullptr || entry->ExpiredAt(keyspace_.now());
}

std::optional<UnixMillis> LockQueues::first_alarm() const {
  return alarms_.empty() ? std::nullopt : std::optional(alarms_.begin()->first);
}

LockQueues::Place LockQueues::Join(const Wait::Lock& lock, std::string_view key, const Caller& caller) {
  Node& node = queues_.FindOrAdd(lock.table, key);
  Queue& queue = node.value;
  UnixMillis arrival = keyspace_.now() - static_cast<int64_t>(caller.waited);
  // Keep the order of arrival even if the clock was set back.
  if (caller.waited == 0 && !queue.members.empty()) arrival = std::max(arrival, queue.members.rbegin()->first);
  const auto owner = lock.owner.empty() ? queue.owners.end() : queue.owners.emplace(lock.owner, caller.who);
  const Place place{&node, queue.members.emplace_hint(queue.members.end(), arrival, Member{caller.who, owner})};
  Settle(node);
  return place;
}

void LockQueues::Leave(const Place& place) {
  Queue& queue = place.queue->value;
  if (const auto owner = place.member->second.owner; owner != queue.owners.end()) queue.owners.erase(owner);
  queue.members.erase(place.member);
  if (queue.members.empty()) Settle(*place.queue);
}

// Sets the queue's alarm to its entry's deadline, or removes the queue if it is empty. A marked queue is left to Serve.
void LockQueues::Settle(Node& node) {
  if (node.value.marked) return;
  if (node.value.members.empty()) {
    SetAlarm(node, kNoDeadline);
    return queues_.Erase(node);
  }
  const Entry* const entry = EntryOf(node);
  SetAlarm(node, entry != nullptr ? entry->deadline() : keyspace_.now() - 1);
}

void LockQueues::SetAlarm(Node& node, UnixMillis alarm) {
  if (alarm == node.value.alarm) return;
  alarms_.erase({std::exchange(node.value.alarm, alarm), &node});
  if (alarm != kNoDeadline) alarms_.emplace(alarm, &node);
}

void LockQueues::Mark(Node& node) {
  if (!std::exchange(node.value.marked, true)) marked_.push_back(&node);
}

void LockQueues::OnChange(const Cell& cell) {
  if (queues_.empty()) return;
  for (const SlotId table : {cell.slot(), LeasesOf(cell.slot())}) {
    if (Node* const node = queues_.Find(table, cell.key(), cell.hash())) Mark(*node);
  }
}

void LockQueues::OnSlotsReplaced(std::span<const SlotRange> slots) {
  std::vector<SlotRange> tables(slots.begin(), slots.end());
  for (const SlotRange& range : slots) tables.push_back({LeasesOf(range.begin), LeasesOf(range.end)});
  queues_.ForEachIn(tables, [&](Node& node) { Mark(node); });
}

bool LockQueues::MarkOneExpired(UnixMillis now) {
  if (alarms_.empty() || alarms_.begin()->first >= now) return false;
  Node& node = *alarms_.begin()->second;
  SetAlarm(node, kNoDeadline);
  Mark(node);
  return true;
}

void LockQueues::Serve(const Attempt& attempt) {
  serving_ = true;
  while (!marked_.empty()) {
    Node& node = *marked_.back();
    marked_.pop_back();
    ServeQueue(node.value, attempt);
    node.value.marked = false;
    Settle(node);
  }
  serving_ = false;
}

void LockQueues::ServeQueue(Queue& queue, const Attempt& attempt) {
  while (!queue.members.empty()) {
    const Member first = queue.members.begin()->second;
    const std::string owner = first.owner != queue.owners.end() ? first.owner->first : std::string();
    if (!attempt(first.who)) return;
    // An owner that gave up on one connection and asked again on another is queued twice, and must be answered on both.
    for (auto again = queue.owners.find(owner); again != queue.owners.end(); again = queue.owners.find(owner)) {
      if (!attempt(ClientKey(again->second))) break;
    }
  }
}

}  // namespace ringcache
