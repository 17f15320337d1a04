#include "router/routing/retry_policy.h"

#include <algorithm>
#include <utility>

#include "common/link/messages.h"

namespace ringcache {

// A read that is sent again must not see a write which its client sent after it.
bool MayResend(const LostRequest& request) {
  return request.writes ? !request.may_have_run || request.blocks : !request.slot_written_later;
}

bool ShardRemembers(Instant::duration age) { return age < link::kAnswersKept / 2; }

void RetrySchedule::Hurry() {
  due_ = {};
  pause_ = kFirstPause;
}

// The short pause is for a node that is about to follow the map that we have.
void RetrySchedule::Begin(Instant now) {
  due_ = now + pause_;
  pause_ = std::min(2 * pause_, Millis(waits_for_room_ ? 128 : 16));
}

// It goes by the try before, since this one may have had to wait for a long command elsewhere.
bool RetrySchedule::BeginResending(Instant now, Ticket first) {
  if (std::exchange(waits_for_room_, false) || stuck_at_ != first) stuck_since_ = now;
  return std::exchange(last_resent_, now) - stuck_since_ >= kShardTimeout;
}

bool RetrySchedule::Settled(Instant now) const { return now - last_resent_ > Millis(1000); }

}  // namespace ringcache
