// Fair locks with fencing tokens. A lock is a protected string, "TOKEN:OWNER", with a deadline.
#include "node/commands/claims.h"
#include "node/types/string.h"

namespace ringcache::commands {
namespace {

struct LockHolder {
  int64_t token = 0;
  std::string_view owner;  // empty if the lock is free
};

std::string_view ReadOwner(ArgReader& args) {
  const std::string_view owner = args.Text();
  if (owner.empty()) args.Fail(Error::kEmptyOwner);
  return owner;
}

Status FindHolder(const Reader<String>& lock, LockHolder& holder) {
  if (!lock.exists()) return {};
  RETURN_IF_ERROR(lock.status());
  const std::string_view text = lock->Get();
  const size_t colon = text.substr(0, kMaxIntegerText).find(':');
  if (colon == std::string_view::npos || !ParseInteger(text.substr(0, colon), holder.token)) return Error::kNotLock;
  holder.owner = text.substr(colon + 1);
  return holder.owner.empty() ? Error::kNotLock : Status();
}

void GrantLock(Editor<String>& lock, const LockHolder& holder, UnixMillis deadline) {
  const IntegerText digits(holder.token);
  const std::string_view token = digits;
  char* const text = lock.Mutate(Event::kSet).Overwrite(token.size() + 1 + holder.owner.size(), deadline);
  CopyBytes(CopyBytes(CopyBytes(text, token), ":"), holder.owner);
  lock.MutateKey(Event::kExpire).SetProtected(true);
}

// Makes the change if `owner` holds the lock, and answers whether it does.
template <class Apply>
Status ChangeOwnLock(Call& call, std::string_view key, std::string_view owner, Apply change) {
  RETURN_IF_ERROR(call.args.Finish());
  auto lock = call.db.Edit<String>(key);
  LockHolder holder;
  RETURN_IF_ERROR(FindHolder(lock, holder));
  if (holder.owner != owner) return call.reply.Integer(0);
  change(lock);
  return call.reply.Integer(1);
}

}  // namespace

Status LockAcquire(Call& call) {
  const auto key = call.args.Text();
  const auto owner = ReadOwner(call.args);
  const UnixMillis deadline = ReadMillisDeadline(call.args, call.db.now());
  const Millis timeout = call.args.Take("wait", 1) ? ReadMaxWait(call.args, call.db.now()) : Millis();
  RETURN_IF_ERROR(call.args.Finish());

  const SlotId slot = call.db.SlotOf(key);
  const auto wait = [&] { return WaitForLock(call, {slot, owner}, timeout, [](Reply& out) { return out.Null(); }); };
  if (IsPromised(call, slot, key)) return wait();
  auto lock = call.db.Edit<String>(key);
  LockHolder holder;
  RETURN_IF_ERROR(FindHolder(lock, holder));
  if (!lock.exists()) {
    holder = {NextToken(call.db.keyspace(), slot), owner};
    GrantLock(lock, holder, deadline);
  } else if (holder.owner != owner) {
    return wait();
  } else if (lock.cell().entry().ExpiredAt(deadline)) {
    // The owner may count the TTL from either request, so the later deadline holds.
    lock.MutateKey(Event::kExpire).SetDeadline(deadline);
  }
  return call.reply.Integer(holder.token);
}

Status LockExtend(Call& call) {
  const auto key = call.args.Text();
  const auto owner = ReadOwner(call.args);
  const UnixMillis deadline = ReadMillisDeadline(call.args, call.db.now());
  return ChangeOwnLock(call, key, owner,
                       [&](Editor<String>& lock) { lock.MutateKey(Event::kExpire).SetDeadline(deadline); });
}

Status LockRelease(Call& call) {
  const auto key = call.args.Text();
  const auto owner = ReadOwner(call.args);
  return ChangeOwnLock(call, key, owner, [](Editor<String>& lock) { lock.MutateKey().Remove(); });
}

}  // namespace ringcache::commands
