#include "node/engine/blocking/lock_queues.h"

#include <algorithm>

namespace ringcache {

// It may have expired. Removing it would be a change, and only commands and the expirer make those.
const Entry* LockQueues::EntryOf(const Node& node) const { return keyspace_.keys(node.slot).Find(node.key, node.hash); }

bool LockQueues::IsPromised(SlotId table, std::string_view key) const {
  if (lines_.empty() || serving_) return false;
  const Node* const node = lines_.Find(table, key, HashKey(key));
  if (node == nullptr || node->value.members.empty()) return false;
  const Entry* const entry = EntryOf(*node);
  return entry == nullptr || entry->ExpiredAt(keyspace_.now());
}

std::optional<UnixMillis> LockQueues::first_alarm() const {
  return alarms_.empty() ? std::nullopt : std::optional(alarms_.begin()->first);
}

LockQueues::Place LockQueues::Join(const Wait::Turn& turn, std::string_view key, const Caller& caller) {
  Node& node = lines_.FindOrAdd(turn.table, key);
  Line& line = node.value;
  UnixMillis arrival = keyspace_.now() - static_cast<int64_t>(caller.waited);
  // A clock that is set back lets nobody jump the line.
  if (caller.waited == 0 && !line.members.empty()) arrival = std::max(arrival, line.members.rbegin()->first);
  const auto owner = turn.owner.empty() ? line.owners.end() : line.owners.emplace(turn.owner, caller.who);
  const Place place{&node, line.members.emplace_hint(line.members.end(), arrival, Member{caller.who, owner})};
  Settle(node);
  return place;
}

void LockQueues::Leave(const Place& place) {
  Line& line = place.line->value;
  if (const auto owner = place.member->second.owner; owner != line.owners.end()) line.owners.erase(owner);
  line.members.erase(place.member);
  if (line.members.empty()) Settle(*place.line);
}

// Gives a line the alarm that its entry calls for, or removes it if it is empty. A marked one waits for Serve.
void LockQueues::Settle(Node& node) {
  if (node.value.marked) return;
  if (node.value.members.empty()) {
    SetAlarm(node, kNoDeadline);
    return lines_.Erase(node);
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
  if (lines_.empty()) return;
  for (const SlotId table : {cell.slot(), LeasesOf(cell.slot())}) {
    if (Node* const node = lines_.Find(table, cell.key(), cell.hash())) Mark(*node);
  }
}

void LockQueues::OnWholesale(std::span<const SlotRange> slots) {
  std::vector<SlotRange> tables(slots.begin(), slots.end());
  for (const SlotRange& range : slots) tables.push_back({LeasesOf(range.begin), LeasesOf(range.end)});
  lines_.ForEachIn(tables, [&](Node& node) { Mark(node); });
}

bool LockQueues::RingOne(UnixMillis now) {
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
    ServeLine(node.value, attempt);
    node.value.marked = false;
    Settle(node);
  }
  serving_ = false;
}

void LockQueues::ServeLine(Line& line, const Attempt& attempt) {
  while (!line.members.empty()) {
    const Member first = line.members.begin()->second;
    const std::string owner = first.owner != line.owners.end() ? first.owner->first : std::string();
    if (!attempt(first.who)) return;
    // An owner that gave up on a connection and asked again on another is in line twice, and must hear on both.
    for (auto again = line.owners.find(owner); again != line.owners.end(); again = line.owners.find(owner)) {
      if (!attempt(ClientKey(again->second))) break;
    }
  }
}

}  // namespace ringcache
