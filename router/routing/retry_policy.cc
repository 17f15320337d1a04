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

void RetrySchedule::ResetBackoff() {
  due_ = {};
  pause_ = kFirstPause;
}

// The first pauses are short, since the node is probably about to get the map that this router has.
void RetrySchedule::Begin(Instant now) {
  due_ = now + pause_;
  pause_ = std::min(2 * pause_, Millis(waits_for_room_ ? 128 : 16));
}

// The timeout is judged by the time of the previous try, since this one may have been delayed by a long command
// elsewhere.
bool RetrySchedule::BeginResending(Instant now, Ticket first) {
  if (std::exchange(waits_for_room_, false) || stuck_at_ != first) stuck_since_ = now;
  return std::exchange(last_resent_, now) - stuck_since_ >= kShardTimeout;
}

bool RetrySchedule::Settled(Instant now) const { return now - last_resent_ > Millis(1000); }

}  // namespace ringcache
