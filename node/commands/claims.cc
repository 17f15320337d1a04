#include "node/commands/claims.h"

#include <algorithm>

#include "node/commands/blocking.h"
#include "node/commands/deadline.h"
#include "node/types/string.h"

namespace ringcache {

UnixMillis ReadMillisDeadline(ArgReader& args, UnixMillis now) {
  const auto deadline = kInMillis.ToDeadline(args.IntegerIn(1, INT64_MAX, Error::kInvalidExpireTime), now);
  if (!deadline) args.Fail(Error::kInvalidExpireTime);
  return deadline.value_or(kNoDeadline);
}

Millis ReadMaxWait(ArgReader& args, UnixMillis now) {
  const int64_t millis = args.IntegerIn(0, INT64_MAX, Error::kTimeoutNegative, Error::kTimeoutNotInteger);
  if (millis >= INT64_MAX - now) args.Fail(Error::kTimeoutRange);
  return Millis(millis);
}

// The counter is an internal key, so it outlasts the keys and travels with the slot. The clock, in microseconds, is its
// floor: that keeps tokens rising even where the counter was lost.
int64_t NextToken(Keyspace& keyspace, SlotId slot) {
  // The year 2223. A clock that is wildly ahead still leaves 10^15 tokens below 2^53.
  constexpr UnixMillis kHighestFloor = 8'000'000'000'000;
  auto counter = Database(keyspace, InternalKeysOf(slot), false).Edit<String>("t");
  const int64_t last = counter->size() == sizeof(int64_t) ? Load<int64_t>(counter->Get().data()) : 0;
  const int64_t token = std::max(last + 1, std::min(keyspace.now(), kHighestFloor) * 1000);
  Store(counter.Mutate(Event::kNone).Overwrite(sizeof(token), kNoDeadline), token);
  return token;
}

Status WaitForLock(Call& call, const Wait::Lock& lock, Millis timeout, Written (*give_up)(Reply&)) {
  if (timeout.count() == 0) return give_up(call.reply);
  return WaitUnlessAnswered(call,
                            {.keys = call.words.subspan(1, 1), .timeout = timeout, .lock = lock, .give_up = give_up});
}

}  // namespace ringcache
