// The pushes that one client has yet to be sent. A message that many clients wait for is stored once, in a block that
// their queues share.
#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/buffer_budget.h"
#include "common/session/connection/reply_queue.h"

namespace ringcache {

// Owns the shared blocks of one event loop. It outlives the queues.
class PushStore {
 public:
  struct Range {
    std::shared_ptr<const std::string> block;
    size_t begin;
    size_t end;
  };

  explicit PushStore(BufferBudget& budget) : budget_(budget) {}

  size_t bytes() const { return bytes_; }
  Range Store(std::string_view message);

  // How much one queue may copy into its client's output at a time. All queues together stay within an eighth of the
  // budget, unless there are very many.
  size_t CopyLimit() const;

 private:
  friend class PushQueue;

  BufferBudget& budget_;
  size_t bytes_ = 0;
  size_t queues_in_use_ = 0;
  std::weak_ptr<std::string> newest_;
};

// One push on its way to any number of clients. It is stored when the first of them cannot take it at once.
struct Push {
  std::string_view bytes;
  std::optional<PushStore::Range> stored;
};

class PushQueue {
 public:
  explicit PushQueue(PushStore& store) : store_(store) {}
  PushQueue(const PushQueue&) = delete;
  ~PushQueue() { Clear(); }

  bool empty() const { return entries_.empty(); }
  size_t bytes() const { return bytes_; }

  size_t CountBlocks() const { return entries_.size(); }

  // Its own memory, without the blocks.
  size_t footprint() const { return entries_.size() * (sizeof(Entry) + 2 * sizeof(void*)); }

  // The push may not be sent before the reply to `behind`.
  void Add(Push& push, Ticket behind);
  void PutAllBehind(Ticket ticket);

  // Copies the pushes that are not waiting for a reply, until `out` has `limit` bytes. It may stop in the middle of a
  // push.
  void MoveTo(Buffer& out, const ReplyQueue& replies, size_t limit);
  void Clear();

 private:
  struct Entry {
    PushStore::Range range;
    Ticket behind;
  };

  PushStore& store_;
  std::list<Entry> entries_;
  size_t bytes_ = 0;
};

}  // namespace ringcache
