// Replies that come later, and pushes between them.
#include "common/base/log.h"
#include "common/session/front_end.h"

namespace ringcache {

Buffer& Session::ClearedScratch() {
  front_end_.scratch().Clear();
  return front_end_.scratch();
}

void Session::Complete(Ticket ticket, std::string_view reply, Buffer* holder) {
  if (restricted_ && may_be_blocked_ && ticket == replies_.tail() - 1) [[unlikely]]
    reply = ExplainInterruption(reply);
  counters_.CountReply(replies_.Find(ticket)->command, reply);
  // A blocking command was cancelled because its client had gone. What was sent behind it must not run.
  if (reply.empty()) [[unlikely]]
    CloseAfterReplies();
  if (transaction_.Awaits(ticket)) [[unlikely]] {
    reply = transaction_.TakeReply(reply);
    stalled_ = true;
  }
  const bool was_first = ticket == replies_.head();
  replies_.Complete(ticket, reply, stream_->output(), holder);
  if (closed_) [[unlikely]] {
    stream_->output().Clear();
    if (replies_.empty()) front_end_.Wake(*this);
  } else if (was_first) {
    if (!held_pushes_.empty()) [[unlikely]]
      ReleasePushes();
    stream_->Flush();  // OnWritten then resumes a stalled session
  } else {
    PushesFollow(ticket);
  }
}

void Session::PushesFollow(Ticket ticket) {
  const Ticket head = replies_.head();
  if (!replies_.Holds(pushes_follow_) || ticket - head > pushes_follow_ - head) pushes_follow_ = ticket;
}

// The reply to EXEC may be written in parts, and nothing may come between them.
bool Session::PushesMustWait(Ticket behind) const { return replies_.Holds(behind) || transaction_.finishing(); }

void Session::Push(std::string_view bytes) {
  if (closing_) return;
  if (held_pushes_.empty() && !PushesMustWait(pushes_follow_)) [[likely]] {
    stream_->output().Append(bytes);
    stream_->Flush();
  } else {
    if (held_pushes_.empty() || held_pushes_.back().behind != pushes_follow_)
      held_pushes_.push_back({pushes_follow_, {}});
    held_pushes_.back().bytes += bytes;
    held_push_bytes_ += bytes.size();
  }
  if (stream_->output().size() >= kOutputHighWater || held_push_bytes_ != 0) EnforcePushLimit();
}

void Session::ReleasePushes() {
  for (; !held_pushes_.empty() && !PushesMustWait(held_pushes_.front().behind); held_pushes_.pop_front()) {
    stream_->output().Append(held_pushes_.front().bytes);
    held_push_bytes_ -= held_pushes_.front().bytes.size();
  }
}

void Session::EnforcePushLimit() {
  const PushLimit& limit = front_end_.settings().push_limit;
  const size_t unsent = stream_->output().size() + held_push_bytes_;
  const uint64_t now = front_end_.second();
  if (limit.soft_bytes == 0 || unsent < limit.soft_bytes) {
    over_soft_limit_since_.reset();
  } else if (!over_soft_limit_since_) {
    over_soft_limit_since_ = now;
  }
  const bool too_long = now - over_soft_limit_since_.value_or(now) > limit.soft_seconds;
  if (!too_long && (limit.hard_bytes == 0 || unsent < limit.hard_bytes)) return;
  log::Warning("closed the connection from {}: it left {} bytes of pushes unread", stream_->remote().ToString(),
               unsent);
  ++counters_.output_limit_closes;
  Close();
}

}  // namespace ringcache
