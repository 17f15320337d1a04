// The clock by which a node's keys expire. A node that takes over keys takes over their clock too, so that no deadline
// comes early because two machines disagree. It returns to the system's time by a millisecond each second.
#pragma once

#include <algorithm>

#include "common/base/clock.h"

namespace ringcache {

class ShardClock final : public Clock {
 public:
  int64_t NowMicros() const override {
    const int64_t own = OwnMicros();
    if (offset_ == 0) [[likely]]
      return own;
    const int64_t made_up = (SteadyNow() - set_at_) / Millis(1);
    return own + (offset_ > 0 ? std::max<int64_t>(offset_ - made_up, 0) : std::min<int64_t>(offset_ + made_up, 0));
  }

  // How far a time that was just read elsewhere is ahead of the system's.
  Millis OffsetOf(UnixMillis time) const { return Millis(time - OwnMicros() / 1000); }

  void SetOffset(Millis offset) {
    offset_ = std::chrono::abs(offset) > kNoise ? Micros(offset).count() : 0;
    set_at_ = SteadyNow();
  }

  // For keys that a move brings from a shard whose clock shows `time`. The clock only ever goes back, since that makes
  // neither shard's keys expire early.
  void WaitFor(UnixMillis time) {
    if (time + kNoise.count() >= Now()) return;
    SetOffset(OffsetOf(time));
    ++setbacks_;
  }

  // How often WaitFor has set it back. When this changes, a replica must forget the times that it heard before.
  uint64_t setbacks() const { return setbacks_; }

 private:
  // A smaller difference may be only the time that a message took to arrive.
  static constexpr Millis kNoise{25};

  int64_t OwnMicros() const { return system_.NowMicros(); }

  const Clock& system_ = SystemClock();
  int64_t offset_ = 0;
  Instant set_at_;
  uint64_t setbacks_ = 0;
};

}  // namespace ringcache
