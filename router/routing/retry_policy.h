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

// If this returns false, the client is told that the outcome is unknown.
bool MayResend(const LostRequest& request);

// Whether a shard still remembers its answer to a blocking write that may have run up to `age` ago.
bool ShardRemembers(Instant::duration age);

// When one client's parked requests are next tried.
class RetrySchedule {
 public:
  Instant due() const { return due_; }

  // Makes the next try due now, with the shortest pause. Call after a new map or a new link.
  void ResetBackoff();

  // A try begins. The pause before the next one doubles.
  void Begin(Instant now);

  // A node has no memory for the requests. They are then retried less often, and without a timeout.
  void OnNoRoom() { waits_for_room_ = true; }

  // Call these before and after sending the parked requests. `first` is the client's oldest unanswered request.
  // BeginResending returns true if that request has been the oldest for so long that it must fail.
  bool BeginResending(Instant now, Ticket first);
  void EndResending(std::optional<Ticket> first) { stuck_at_ = first; }

  // Whether a resent blocking command has been with its node for so long that a rejection is no longer expected.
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
