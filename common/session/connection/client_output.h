// The order of what one client is sent. Replies go in the order of their requests. A push, which answers no request,
// follows every reply that has begun to arrive, so an invalidation never overtakes the value that it is about.
#pragma once

#include <optional>

#include "common/cluster/settings.h"
#include "common/net/stream.h"
#include "common/session/connection/push_queue.h"
#include "common/session/connection/reply_queue.h"

namespace ringcache {

class ClientOutput {
 public:
  ClientOutput(Stream& stream, PushStore& store, Ticket first_ticket)
      : stream_(stream), store_(store), replies_(first_ticket), pushes_(store) {}

  ReplyQueue& replies() { return replies_; }
  const ReplyQueue& replies() const { return replies_; }
  const PushQueue& pushes() const { return pushes_; }

  // Nothing is waiting, so a reply may be written straight into the stream.
  bool direct() const { return replies_.empty() && pushes_.empty(); }
  bool drained() const { return direct() && stream_.output().empty(); }
  size_t unsent() const { return stream_.output().size() + pushes_.bytes(); }

  // A `holder` has just this reply, and may be left with other memory instead.
  void Complete(Ticket ticket, std::string_view reply, Buffer* holder) {
    const bool first = ticket == replies_.head();
    if (first && !pushes_.empty()) [[unlikely]]
      SendPushes(SIZE_MAX);  // one of them may be half sent
    replies_.Complete(ticket, reply, stream_.output(), holder);
    if (!first) return PushesFollow(ticket);
    stream_.Flush();
  }

  // Complete does this too, and so must whoever holds a part of a reply.
  void PushesFollow(Ticket ticket);

  // Around a reply that is written in several parts, as that to EXEC may be. No push comes between them.
  void BeginParts();
  void EndParts();

  // A push is copied straight into the stream if that then has no more than `direct_limit` unsent.
  void Add(Push& push, size_t direct_limit);
  void OnWritten() {
    if (!pushes_.empty()) [[unlikely]]
      SendPushes(store_.CopyLimit());
  }

  // `second` is a clock. The soft limit counts from the first call that finds it passed.
  bool Exceeds(const PushLimit& limit, uint64_t second);
  bool over_soft_limit() const { return over_soft_limit_since_.has_value(); }

  void DropPushes() { pushes_.Clear(); }

 private:
  void SendPushes(size_t limit);

  Stream& stream_;
  PushStore& store_;
  ReplyQueue replies_;
  PushQueue pushes_;
  Ticket pushes_follow_ = replies_.head() - 1;
  bool in_parts_ = false;
  std::optional<uint64_t> over_soft_limit_since_;
};

}  // namespace ringcache
