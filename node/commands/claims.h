// What locks and the leases of cache fills share: a claim is held by one client for a time, under a token, while
// the others wait in line.
//
// These commands are journaled as their words, and nobody is waiting when they are replayed. So the queue of waiters
// may only decide whether a command changes anything, and never what it changes.
#pragma once

#include <cstdint>
#include <string_view>

#include "node/commands/call.h"

namespace ringcache {

// Reads a TTL in milliseconds, which must be positive.
UnixMillis ReadMillisDeadline(ArgReader& args, UnixMillis now);

// Reads how many milliseconds to wait. 0 is not at all.
Millis ReadMaxWait(ArgReader& args, UnixMillis now);

// Higher than any token that the slot has given before, and below 2^53.
int64_t NextToken(Keyspace& keyspace, SlotId slot);

inline bool IsPromised(const Call& call, SlotId table, std::string_view key) {
  return call.lock_waiters != nullptr && call.lock_waiters->IsPromised(table, key);
}

// For a command whose first argument is the key. Where it may not wait, it gives up at once.
Status WaitForLock(Call& call, const Wait::Lock& lock, Millis timeout, Written (*give_up)(Reply&));

}  // namespace ringcache
