// Puts one client's replies back into the order of its requests. A reply whose turn has come goes straight to the
// output. One that is early is parked until those before it are there.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "common/base/buffer.h"
#include "common/commands/command.h"

namespace ringcache {

// Names a request among those of its client. Tickets rise by one and wrap around.
using Ticket = uint32_t;

class ReplyQueue {
 public:
  struct Awaited {
    uint32_t source;  // who will answer, in the backend's own terms
    uint32_t request_size;
    CommandId command;  // kCount if the request named none
    bool muted;
    bool parked = false;
    uint32_t size = 0;
    size_t parked_at = 0;
  };

  explicit ReplyQueue(Ticket first = 0) : head_(first), tail_(first) {}

  bool empty() const { return head_ == tail_; }
  size_t size() const { return tail_ - head_; }
  size_t request_bytes() const { return request_bytes_; }  // of those whose replies have yet to go out
  size_t capacity_bytes() const { return ring_.capacity() * sizeof(Awaited) + parked_.capacity(); }
  Ticket head() const { return head_; }
  Ticket tail() const { return tail_; }

  // Whether the ticket's reply has yet to go out.
  bool Holds(Ticket ticket) const { return ticket - head_ < size(); }

  // Null unless the ticket's reply is still to come.
  const Awaited* Find(Ticket ticket) const {
    if (!Holds(ticket)) return nullptr;
    const Awaited& awaited = ring_[ticket & mask_];
    return awaited.parked ? nullptr : &awaited;
  }

  Ticket Push(const Awaited& awaited) {
    if (size() == ring_.size()) [[unlikely]]
      Grow();
    ring_[tail_ & mask_] = awaited;
    request_bytes_ += awaited.request_size;
    return tail_++;
  }

  void Reassign(Ticket ticket, uint32_t source) { ring_[ticket & mask_].source = source; }
  void Complete(Ticket ticket, std::string_view reply, Buffer& out, Buffer* holder = nullptr);

  // Gives back memory if nothing is awaited.
  void Trim();

 private:
  void Grow();
  void Park(Awaited& awaited, std::string_view reply);
  void DropDeliveredBytes();

  std::vector<Awaited> ring_;  // its size is a power of two
  Ticket mask_ = 0;
  Ticket head_;
  Ticket tail_;
  size_t request_bytes_ = 0;
  Buffer parked_;
  size_t parked_bytes_ = 0;  // those of parked_ that are not delivered yet
};

}  // namespace ringcache
