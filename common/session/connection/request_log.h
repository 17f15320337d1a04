// One client's requests as the frames that were sent for them, kept so that a router can send them again.
//
// It runs beside the client's ReplyQueue, and may hold requests that have been answered: they go only when their room
// is needed, so a reply costs it nothing.
#pragma once

#include "common/link/frame.h"
#include "common/session/connection/reply_queue.h"

namespace ringcache {

class RequestLog {
 public:
  explicit RequestLog(const ReplyQueue& replies) : replies_(replies) {}

  // `header.request` is the queue's latest ticket.
  void Add(const link::Header& header, std::string_view request) {
    if (replies_.size() == 1) {
      frames_.Clear();
    } else if (frames_.room() < sizeof(header) + request.size()) [[unlikely]] {
      DropDelivered();
    }
    link::AppendFrame(frames_, header, request);
  }

  // Calls visit(frame) in order for each request whose reply is still to come, until that returns false.
  // `visit` may complete requests.
  template <class Visit>
  void ForEachUnanswered(Visit visit) const {
    std::string_view rest = frames_.view();
    while (const link::Frame frame{rest}) {
      if (replies_.Find(frame.header().request) != nullptr && !visit(frame)) return;
      rest.remove_prefix(frame.size());
    }
  }

  size_t capacity_bytes() const { return frames_.capacity(); }

  // If nothing is awaited, gives back its memory unless that is at most `keep` bytes.
  void Trim(size_t keep) {
    if (replies_.empty()) frames_.Clear(keep);
  }

 private:
  void DropDelivered() {
    while (const link::Frame frame{frames_.view()}) {
      if (replies_.Holds(frame.header().request)) return;
      frames_.Consume(frame.size());
    }
  }

  const ReplyQueue& replies_;
  Buffer frames_;
};

}  // namespace ringcache
