#include "common/net/held_replies.h"

#include "common/net/stream.h"

namespace ringcache {

size_t HeldReplies::Admit(Stream& stream) {
  Holds& holds = stream.holds_;
  const size_t size = stream.output_.size();
  if (open()) [[likely]] {
    holds.held.clear();
    return holds.free = holds.stamped = size;
  }
  if (size > holds.stamped) holds.held.push_back({required_, size - std::exchange(holds.stamped, size)});
  auto hold = holds.held.begin();
  for (; hold != holds.held.end() && hold->round <= released_; ++hold) holds.free += hold->size;
  holds.held.erase(holds.held.begin(), hold);
  if (!holds.held.empty() && !std::exchange(holds.listed, true)) waiting_.push_back(stream.shared_from_this());
  return holds.free;
}

void HeldReplies::Sent(Stream& stream, size_t size) {
  stream.holds_.free -= size;
  stream.holds_.stamped -= size;
}

void HeldReplies::Release(uint64_t round) {
  if (round <= released_) return;
  released_ = round;
  for (const auto& stream : waiting_) {
    stream->holds_.listed = false;
    stream->Flush();
  }
  waiting_.clear();
}

void HeldReplies::DropHeld() {
  for (const auto& stream : std::exchange(waiting_, {})) stream->Sever();
  for (Stream* stream : std::exchange(due_, {})) stream->Sever();
}

}  // namespace ringcache
