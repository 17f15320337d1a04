#include "node/engine/blocking/waiters.h"

namespace ringcache {

std::optional<UnixMillis> Waiters::first_deadline() const {
  const std::optional<UnixMillis> alarm = lock_queues_.first_alarm();
  if (deadlines_.empty()) return alarm;
  return std::min(deadlines_.begin()->first, alarm.value_or(INT64_MAX));
}

void Waiters::CompareFirstDeadline(std::optional<UnixMillis> deadline) {
  const UnixMillis awake_by = std::min(deadline.value_or(INT64_MAX), keyspace_.now() + kLongestSleep.count());
  deadline_nearer_ |= first_deadline().value_or(INT64_MAX) < awake_by;
}

void Waiters::Add(const Request& request, const Caller& caller, const Wait& wait) {
  Unblock(caller.who, link::Notice::kCancel);
  const std::optional<UnixMillis> first_before = first_deadline();
  Waiter& waiter = waiters_[caller.who];
  waiter.caller = caller;
  if (wait.words.empty()) {
    waiter.request.Assign(request.bytes);
  } else {
    waiter.request.AssignWords(wait.words);
  }
  waiter.type = wait.type;
  waiter.wakes_on_removal = wait.wakes_on_removal;
  waiter.give_up = wait.give_up;
  if (wait.timeout.count() != 0) {
    waiter.deadline = keyspace_.now() + wait.timeout.count() - static_cast<int64_t>(caller.waited);
    deadlines_.emplace(waiter.deadline, caller.who);
  }
  if (wait.lock) {
    waiter.lock_place = lock_queues_.Join(*wait.lock, wait.keys.front(), caller);
  } else {
    Enqueue(waiter, wait.keys);
  }
  CompareFirstDeadline(first_before);
}

void Waiters::Enqueue(Waiter& waiter, ArgList keys) {
  for (const std::string_view key : keys) {
    Node& node = queues_.FindOrAdd(waiter.caller.slot, key);
    std::list<Waiter*>& queue = node.value.waiters;
    if (!queue.empty() && queue.back() == &waiter) continue;  // the key is named twice
    waiter.places.emplace_back(&node, queue.insert(queue.end(), &waiter));
    node.value.waking_on_removal += waiter.wakes_on_removal ? 1 : 0;
  }
}

void Waiters::Remove(Waiter& waiter) {
  for (const auto& [node, place] : waiter.places) {
    Queue& queue = node->value;
    queue.waiters.erase(place);
    queue.waking_on_removal -= waiter.wakes_on_removal ? 1 : 0;
    if (queue.waiters.empty() && !queue.marked) queues_.Erase(*node);
  }
  if (waiter.lock_place) lock_queues_.Leave(*waiter.lock_place);
  const ClientKey who = waiter.caller.who;
  deadlines_.erase({waiter.deadline, who});
  waiters_.erase(who);
}

void Waiters::Answer(Waiter& waiter, std::string_view reply) {
  const Caller caller = waiter.caller;
  Remove(waiter);
  origins_.DeliverReply(caller.who, caller.ticket, reply);
}

void Waiters::Unblock(const ClientKey& client, link::Notice::What how) {
  const auto found = waiters_.find(client);
  if (found == waiters_.end()) return;
  Buffer bytes;
  Reply reply(bytes, found->second.caller.protocol());
  if (how == link::Notice::kTimeOut) found->second.give_up(reply);
  if (how == link::Notice::kInterrupt) reply.Fail(Error::kUnblocked);
  Answer(found->second, bytes.view());
}

void Waiters::EndAllOf(OriginId origin) {
  for (auto next = waiters_.lower_bound({origin, 0}); next != waiters_.end() && next->first.origin == origin;) {
    Remove((next++)->second);
  }
}

void Waiters::RejectUnserved() {
  for (auto next = waiters_.begin(); next != waiters_.end();) {
    Waiter& waiter = (next++)->second;
    const Caller caller = waiter.caller;
    if (keyspace_.Serves(caller.slot)) continue;
    Remove(waiter);
    origins_.Reject(caller.who, caller.ticket);
  }
}

bool Waiters::TimeOutOne(UnixMillis now) {
  // The clock has whole milliseconds, so a waiter times out only once the clock is past its deadline, and never early.
  if (deadlines_.empty() || deadlines_.begin()->first >= now) return lock_queues_.MarkOneExpired(now);
  Unblock(ClientKey(deadlines_.begin()->second), link::Notice::kTimeOut);
  return true;
}

void Waiters::Mark(Node& node) {
  if (!std::exchange(node.value.marked, true)) marked_.push_back(&node);
}

void Waiters::OnSlotsReplaced(std::span<const SlotRange> slots) {
  queues_.ForEachIn(slots, [&](Node& node) { Mark(node); });
  lock_queues_.OnSlotsReplaced(slots);
}

bool Waiters::ServeMarked() {
  const std::optional<UnixMillis> first_before = first_deadline();
  bool has_room = true;
  do {
    for (; !marked_.empty(); marked_.pop_front()) {
      Node& node = *marked_.front();
      has_room = ServeQueue(node);
      if (!has_room) break;
      node.value.marked = false;
      if (node.value.waiters.empty()) queues_.Erase(node);
    }
    lock_queues_.Serve([this](const ClientKey& client) { return Try(waiters_.at(client)); });
  } while (has_room && !marked_.empty());
  CompareFirstDeadline(first_before);
  return std::exchange(deadline_nearer_, false);
}

// Returns false if it has to stop for lack of room.
bool Waiters::ServeQueue(Node& node) {
  Queue& queue = node.value;
  for (auto next = queue.waiters.begin(); next != queue.waiters.end();) {
    // Once the key is empty the others need not be tried, so a push costs the same however many wait.
    const Entry* const entry = keyspace_.Find(node.slot, node.key, node.hash);
    if (entry == nullptr && queue.waking_on_removal == 0) return true;
    Waiter& waiter = **next++;
    if (!waiter.wakes_on_removal && (entry == nullptr || entry->type() != waiter.type)) continue;
    const Origin* const origin = origins_.Find(waiter.caller.who.origin);
    if (origin != nullptr && !origin->HasRoomForReplies()) return false;
    Try(waiter);
  }
  return true;
}

bool Waiters::Try(Waiter& waiter) {
  Reply reply(reply_, waiter.caller.protocol());
  retry_(waiter.request.get(), waiter.caller, reply);
  const bool answered = reply.size() != 0;
  if (answered) Answer(waiter, reply.bytes());
  reply_.Clear();
  return answered;
}

}  // namespace ringcache
