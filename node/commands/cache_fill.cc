// Single-flight fills. The right to fill a key is a lease that holds a token. The keyspace ends it when the key is
// written or deleted, which both wakes those who wait and refuses a value that was loaded before.
#include "node/commands/claims.h"
#include "node/types/string.h"

namespace ringcache::commands {
namespace {

constexpr size_t kLeaseOverhead = 64;

Reply& BeginVerdict(Reply& reply, std::string_view verdict) {
  reply.Array(2);
  reply.Bulk(verdict);
  return reply;
}

Written AnswerBusy(Reply& reply) { return BeginVerdict(reply, "busy").Null(); }

Database LeasesFor(const Call& call, std::string_view key) {
  return {call.db.keyspace(), LeasesOf(call.db.SlotOf(key)), false};
}

}  // namespace

Status CacheFetch(Call& call) {
  const auto key = call.args.Text();
  const UnixMillis deadline = ReadMillisDeadline(call.args, call.db.now());
  const Millis timeout = ReadMaxWait(call.args, call.db.now());
  RETURN_IF_ERROR(call.args.Finish());

  if (const auto string = call.db.Read<String>(key); string.exists()) {
    RETURN_IF_ERROR(string.status());
    return BeginVerdict(call.reply, "hit").Bulk(string->Get());
  }
  const Database leases = LeasesFor(call, key);
  if (IsPromised(call, leases.slot(), key) || leases.Peek<String>(key).exists())
    return WaitForLock(call, {leases.slot()}, timeout, AnswerBusy);

  // The row has no kDenyOom, so that a full node still serves hits.
  RETURN_IF_ERROR(call.memory.MakeRoom(key.size() + kLeaseOverhead));
  const int64_t token = NextToken(call.db.keyspace(), call.db.SlotOf(key));
  leases.Edit<String>(key).Mutate(Event::kNone).Set(IntegerText(token), deadline);
  return BeginVerdict(call.reply, "fill").Integer(token);
}

Status CacheFill(Call& call) {
  const auto key = call.args.Text();
  const auto token = call.args.Text();
  const auto value = call.args.Text();
  const UnixMillis deadline = ReadMillisDeadline(call.args, call.db.now());
  RETURN_IF_ERROR(call.args.Finish());

  if (LeasesFor(call, key).Peek<String>(key)->Find() != token) return call.reply.Integer(0);
  auto string = call.db.Edit<String>(key);
  string.Mutate(Event::kSet).Set(value, deadline);
  string.MutateKey(Event::kExpire);
  string.LeaveEvictable();
  return call.reply.Integer(1);
}

}  // namespace ringcache::commands
