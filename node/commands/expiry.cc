// The EXPIRE and TTL families.
#include "node/commands/call.h"
#include "node/commands/deadline.h"

namespace ringcache::commands {
namespace {

Status SetDeadline(Call& call, DeadlineForm form) {
  const auto key = call.args.Text();
  const auto amount_text = call.args.Text();
  bool if_none = false;
  bool if_any = false;
  bool if_later = false;
  bool if_sooner = false;
  while (!call.args.empty()) {
    bool* const flag = call.args.Take("nx")   ? &if_none
                       : call.args.Take("xx") ? &if_any
                       : call.args.Take("gt") ? &if_later
                       : call.args.Take("lt") ? &if_sooner
                                              : nullptr;
    if (flag == nullptr) return call.reply.Fail(Error::kUnsupportedOption, call.args.Text());
    *flag = true;
  }
  if (if_none && (if_any || if_later || if_sooner)) return Error::kExpireNxConflict;
  if (if_later && if_sooner) return Error::kExpireGtLtConflict;
  int64_t amount = 0;
  if (!ParseInteger(amount_text, amount)) return Error::kNotInteger;
  const auto deadline = form.ToDeadline(amount, call.db.now());
  if (!deadline) return Error::kInvalidExpireTime;

  auto value = call.db.Edit<AnyType>(key);
  const UnixMillis old = value.cell().deadline();
  // To GT and LT, no deadline is later than any.
  const bool refused = old == kNoDeadline
                           ? if_any || if_later
                           : if_none || (if_later && *deadline <= old) || (if_sooner && *deadline >= old);
  if (!value.exists() && *deadline <= call.db.now()) call.db.keyspace().EndLease(value.cell());
  if (!value.exists() || refused) return call.reply.Integer(0);
  if (*deadline <= call.db.now()) {
    value.MutateKey().Remove();
  } else {
    value.MutateKey(Event::kExpire).SetDeadline(*deadline);
  }
  return call.reply.Integer(1);
}

Status ShowDeadline(Call& call, DeadlineForm form) {
  const auto value = call.db.Read<AnyType>(call.args.Text());
  if (!value.exists()) return call.reply.Integer(-2);
  const UnixMillis deadline = value.cell().deadline();
  return call.reply.Integer(deadline == kNoDeadline ? -1 : form.FromDeadline(deadline, call.db.now()));
}

}  // namespace

Status Expire(Call& call) { return SetDeadline(call, kInSeconds); }
Status PExpire(Call& call) { return SetDeadline(call, kInMillis); }
Status ExpireAt(Call& call) { return SetDeadline(call, kAtSecond); }
Status PExpireAt(Call& call) { return SetDeadline(call, kAtMilli); }

Status Ttl(Call& call) { return ShowDeadline(call, kInSeconds); }
Status PTtl(Call& call) { return ShowDeadline(call, kInMillis); }
Status ExpireTime(Call& call) { return ShowDeadline(call, kAtSecond); }
Status PExpireTime(Call& call) { return ShowDeadline(call, kAtMilli); }

Status Persist(Call& call) {
  auto value = call.db.Edit<AnyType>(call.args.Text());
  if (value.cell().deadline() == kNoDeadline) return call.reply.Integer(0);
  value.MutateKey(Event::kPersist).SetDeadline(kNoDeadline);
  return call.reply.Integer(1);
}

}  // namespace ringcache::commands
