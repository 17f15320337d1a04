#include "router/routing/retry_policy.h"

#include <gtest/gtest.h>

#include "common/link/messages.h"

namespace ringcache {
namespace {

TEST(RetryPolicy, AWriteThatMayHaveRunIsSentAgainOnlyIfItsShardRemembersTheReply) {
  EXPECT_TRUE(MayResend({.writes = true, .slot_written_later = true}));
  EXPECT_FALSE(MayResend({.writes = true, .may_have_run = true}));
  EXPECT_TRUE(MayResend({.writes = true, .may_have_run = true, .blocks = true}));
  EXPECT_TRUE(ShardRemembers(std::chrono::minutes(10)));
  EXPECT_FALSE(ShardRemembers(link::kAnswersKept - std::chrono::minutes(10)));
}

TEST(RetryPolicy, AReadIsSentAgainUnlessItCouldSeeALaterWrite) {
  EXPECT_TRUE(MayResend({.may_have_run = true}));
  EXPECT_FALSE(MayResend({.slot_written_later = true}));
}

// Tries for a minute. Returns when the first request timed out, if it did.
std::optional<Millis> TimeOutOf(bool makes_progress, bool lacks_room) {
  const Instant start(std::chrono::hours(1));
  RetrySchedule schedule;
  Ticket first = 0;
  for (Instant now = start; now < start + std::chrono::minutes(1); now = schedule.due()) {
    schedule.Begin(now);
    if (schedule.BeginResending(now, first)) return (now - start) / Millis(1) * Millis(1);
    schedule.EndResending(first);
    first += makes_progress ? 1 : 0;
    if (lacks_room) schedule.OnNoRoom();
  }
  return std::nullopt;
}

TEST(RetryPolicy, RequestsFailOnlyWhenTheSameOneHasBeenRejectedThroughoutTheTimeout) {
  // One try finds that the timeout has passed, and the next acts on it. They are at most 16 ms apart.
  EXPECT_GE(TimeOutOf(false, false).value(), kShardTimeout);
  EXPECT_LE(TimeOutOf(false, false).value(), kShardTimeout + 2 * Millis(16));
  EXPECT_FALSE(TimeOutOf(true, false));
  EXPECT_FALSE(TimeOutOf(false, true));
}

}  // namespace
}  // namespace ringcache
