#include "common/session/connection/push_queue.h"

#include <algorithm>

namespace ringcache {

PushStore::Range PushStore::Store(std::string_view message) {
  constexpr size_t kBlockSize = 64 << 10;
  std::shared_ptr<std::string> block = newest_.lock();
  if (!block || block->capacity() - block->size() < message.size()) {
    const size_t size = std::max(kBlockSize, message.size());
    budget_.Recount(bytes_, bytes_ + size);
    newest_ = block = {new std::string, [this, size](const std::string* freed) {
                         budget_.Recount(bytes_, bytes_ - size);
                         delete freed;
                       }};
    block->reserve(size);
  }
  block->append(message);
  return {block, block->size() - message.size(), block->size()};
}

size_t PushStore::CopyLimit() const {
  constexpr size_t kSocketBuffer = 4 << 20;
  return std::clamp(budget_.limit() / 8 / std::max<size_t>(queues_in_use_, 1), BufferBudget::kSmall, kSocketBuffer);
}

void PushQueue::Add(Push& push, Ticket behind) {
  if (!push.stored) push.stored = store_.Store(push.bytes);
  const PushStore::Range& range = *push.stored;
  bytes_ += push.bytes.size();
  if (entries_.empty()) {
    ++store_.queues_in_use_;
  } else if (Entry& last = entries_.back();
             last.behind == behind && last.range.block == range.block && last.range.end == range.begin) {
    last.range.end = range.end;
    return;
  }
  entries_.push_back({range, behind});
}

void PushQueue::PutAllBehind(Ticket ticket) {
  for (Entry& entry : entries_) entry.behind = ticket;
}

void PushQueue::MoveTo(Buffer& out, const ReplyQueue& replies, size_t limit) {
  while (!entries_.empty() && out.size() < limit && !replies.IsPending(entries_.front().behind)) {
    PushStore::Range& range = entries_.front().range;
    const size_t size = std::min(range.end - range.begin, limit - out.size());
    out.Append(std::string_view(*range.block).substr(range.begin, size));
    bytes_ -= size;
    range.begin += size;
    if (range.begin != range.end) return;
    entries_.pop_front();
    if (entries_.empty()) --store_.queues_in_use_;
  }
}

void PushQueue::Clear() {
  if (!entries_.empty()) --store_.queues_in_use_;
  entries_.clear();
  bytes_ = 0;
}

}  // namespace ringcache
