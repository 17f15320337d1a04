// A stream's consumer group: how far it has read, its consumers, and the entries that they have not acknowledged.
//
// Each pending entry is a row of the group's list, and its id is in its consumer's list. A row names its consumer by
// a number and not by its address, so that compaction can move a consumer without visiting its entries.
#pragma once

#include <algorithm>
#include <optional>

#include "common/base/clock.h"
#include "node/types/name_index.h"
#include "node/types/stream_id.h"

namespace ringcache {

// Never negative, even if the clock was set back, and safe from overflow whatever time is stored.
inline int64_t IdleSince(UnixMillis time, UnixMillis now) { return time >= now ? 0 : now - std::max<int64_t>(time, 0); }

class Consumer : public Named<Consumer> {
 public:
  static constexpr UnixMillis kNever = -1;

  struct Pending {
    StreamId id;
    StreamId key() const { return id; }
  };

  Consumer(uint64_t number, UnixMillis now) : number_(number), seen_at_(now) {}

  const SortedRows<Pending>& pending() const { return pending_; }

  // When it last asked for entries, and when it last got one. Updating the first is not journaled.
  UnixMillis seen_at() const { return seen_at_; }
  void Touch(UnixMillis now) const { seen_at_ = now; }
  UnixMillis active_at() const { return active_at_; }

  size_t bytes() const { return pending_.bytes(); }
  bool ReleaseSome() { return pending_.blocks().ReleaseSome(); }
  uint64_t CompactSome(uint64_t cursor) { return pending_.blocks().CompactSome(cursor); }

 private:
  friend class ConsumerGroup;

  SortedRows<Pending> pending_;
  uint64_t number_;
  mutable UnixMillis seen_at_;
  UnixMillis active_at_ = kNever;
};

// A client can set a counter to anything, so adding one must not overflow.
constexpr int64_t OneMore(int64_t count) { return count < INT64_MAX ? count + 1 : count; }

struct Delivery {
  UnixMillis time;  // of the last one
  int64_t count;
};

struct PendingEntry {
  StreamId id;
  Delivery delivery;
  uint64_t consumer;

  StreamId key() const { return id; }
};

struct GroupPosition {
  StreamId last_delivered;
  std::optional<int64_t> entries_read;  // how many entries were ever added up to that one, if it is known
};

class ConsumerGroup : public Named<ConsumerGroup> {
 public:
  explicit ConsumerGroup(const GroupPosition& position) : position_(position) {}
  ConsumerGroup(const ConsumerGroup& other);
  ConsumerGroup(ConsumerGroup&& other) noexcept = default;

  const GroupPosition& position() const { return position_; }
  void set_position(const GroupPosition& position) { position_ = position; }

  const NameIndex<Consumer>& consumers() const { return consumers_; }
  const SortedRows<PendingEntry>& pending() const { return pending_; }
  const Consumer& OwnerOf(const PendingEntry& entry) const { return *numbers_.Find(entry.consumer)->consumer; }

  // The name must be new.
  const Consumer& AddConsumer(std::string_view name, UnixMillis now);

  // For a group that is being read back. The name and the id must be new.
  const Consumer& RestoreConsumer(std::string_view name, UnixMillis seen_at, UnixMillis active_at);
  void RestorePending(StreamId id, const Consumer& consumer, const Delivery& delivery) {
    Assign(id, consumer, delivery, consumer.active_at());
  }

  // Its pending entries go with it. That takes time in proportion to them or to the others, whichever are fewer.
  void RemoveConsumer(const Consumer& consumer, Reaper& reaper);

  // Makes the entry pending for this consumer, whether or not it was for another.
  void Assign(StreamId id, const Consumer& consumer, const Delivery& delivery, UnixMillis now);

  // The entry must be pending for these two.
  void CountDelivery(StreamId id, UnixMillis now);
  void Acknowledge(StreamId id);

  // For steps 0 and up, as a BigValue's Prefetch.
  bool Prefetch(int step) const;

  size_t bytes() const { return pending_.bytes() + numbers_.bytes() + consumers_.bytes(); }
  bool ReleaseSome();
  uint64_t CompactSome(uint64_t cursor);

 private:
  struct Numbered {
    uint64_t number;
    const Consumer* consumer;

    uint64_t key() const { return number; }
  };

  GroupPosition position_;
  SortedRows<PendingEntry> pending_;
  SortedRows<Numbered> numbers_;
  NameIndex<Consumer> consumers_;
};

}  // namespace ringcache
