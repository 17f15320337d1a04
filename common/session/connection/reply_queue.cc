#include "common/session/connection/reply_queue.h"

#include <algorithm>

namespace ringcache {

void ReplyQueue::Complete(Ticket ticket, std::string_view reply, Buffer& out, Buffer* holder) {
  Awaited& awaited = ring_[ticket & mask_];
  if (awaited.muted) reply = {};
  if (ticket != head_) return KeepEarly(awaited, reply);
  const bool takes_over = holder != nullptr && out.empty() && reply.data() == holder->data();
  if (takes_over) {
    std::swap(out, *holder);
  } else {
    out.Append(reply);
  }
  request_bytes_ -= awaited.request_size;
  for (++head_; !empty() && ring_[head_ & mask_].early; ++head_) {
    const Awaited& next = ring_[head_ & mask_];
    out.Append({early_.data() + next.early_at, next.size});
    early_bytes_ -= next.size;
    request_bytes_ -= next.request_size;
  }
  if (empty()) early_.Clear();
}

void ReplyQueue::KeepEarly(Awaited& awaited, std::string_view reply) {
  if (early_.room() < reply.size() && early_.size() > 2 * early_bytes_) [[unlikely]]
    DropDeliveredBytes();
  awaited.early = true;
  awaited.size = static_cast<uint32_t>(reply.size());
  awaited.early_at = early_.size();
  early_.Append(reply);
  early_bytes_ += reply.size();
}

// Compacts the buffer of early replies, which never empties for a client that always has requests pending.
void ReplyQueue::DropDeliveredBytes() {
  Buffer kept;
  kept.Reserve(std::min(early_.capacity(), Buffer::kKeptCapacity));
  for (Ticket ticket = head_; ticket != tail_; ++ticket) {
    Awaited& awaited = ring_[ticket & mask_];
    if (!awaited.early) continue;
    const std::string_view reply(early_.data() + awaited.early_at, awaited.size);
    awaited.early_at = kept.size();
    kept.Append(reply);
  }
  early_ = std::move(kept);
}

void ReplyQueue::Grow() {
  std::vector<Awaited> ring(std::max<size_t>(4, 2 * ring_.size()));
  const auto mask = static_cast<Ticket>(ring.size() - 1);
  for (Ticket ticket = head_; ticket != tail_; ++ticket) ring[ticket & mask] = ring_[ticket & mask_];
  ring_ = std::move(ring);
  mask_ = mask;
}

void ReplyQueue::Trim() {
  if (!empty()) return;
  ring_ = std::vector<Awaited>();
  early_.Release();
}

}  // namespace ringcache
