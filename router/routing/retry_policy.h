// Which requests are sent again, when, and when they fail instead. It does no I/O and reads no clock.
#pragma once

#include <optional>

#include "common/base/clock.h"
#include "common/session/connection/reply_queue.h"

namespace ringcache {

// How long requests wait for a shard before they fail.
inline constexpr Millis kShardTimeout{5000};

// A request whose link ended before its reply came.
struct LostRequest {
  bool writes = false;
  bool may_have_run = false;        // it was sent, and the node did not say that it had not run
  bool blocks = false;              // it may wait for its keys, so the shard remembers its reply
  bool slot_written_later = false;  // by a request of the same client that may have run
};

// If not, the client is told that the outcome is unknown.
bool MayResend(const LostRequest& request);

// Whether a shard still knows if it has answered a blocking write that may have run up to so long ago.
bool ShardRemembers(Instant::duration age);

// When one client's parked requests are next tried.
class RetrySchedule {
 public:
  Instant due() const { return due_; }

  // After a new map or link.
  void Hurry();

  // A try begins. The pause before the next one doubles.
  void Begin(Instant now);

  // A node has no memory for the requests. That is waited out, for any time and at a slower pace.
  void OnNoRoom() { waits_for_room_ = true; }

  // Around sending the parked requests, with the client's first unanswered one. The first returns whether that has
  // been first for so long that it is to fail.
  bool BeginResending(Instant now, Ticket first);
  void EndResending(std::optional<Ticket> first) { stuck_at_ = first; }

  // Whether a blocking command that was sent again has been kept by its node for so long that no rejection will come.
  bool Settled(Instant now) const;

 private:
  static constexpr Millis kFirstPause{1};

  Instant due_;
  Millis pause_ = kFirstPause;
  Instant last_resent_;
  std::optional<Ticket> stuck_at_;
  Instant stuck_since_;
  bool waits_for_room_ = false;
};

}  // namespace ringcache
