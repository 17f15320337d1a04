// SAVE and its related commands, and WAIT.
#include "node/engine/dispatch/engine_call.h"

namespace ringcache::engine_commands {
namespace {

Status StartSnapshot(EngineCall& call, std::string_view answer) {
  return call.engine.durability().RequestSnapshot() ? Status(call.reply.Simple(answer)) : Error::kPersistenceOff;
}

}  // namespace

// SCHEDULE is accepted and ignored, since the snapshot is always scheduled.
Status BgSave(EngineCall& call) {
  call.args.Take("schedule");
  RETURN_IF_ERROR(call.args.Finish());
  return StartSnapshot(call, "Background saving started");
}

Status BgRewriteAof(EngineCall& call) { return StartSnapshot(call, "Background append only file rewriting started"); }

Status LastSave(EngineCall& call) { return call.reply.Integer(call.engine.durability().last_save() / 1000); }

Status Save(EngineCall& call) {
  if (call.wait == nullptr) return Error::kSaveInMulti;
  Durability& durability = call.engine.durability();
  const auto number = durability.RequestSnapshot();
  if (!number) return Error::kPersistenceOff;
  call.engine.pending_waits().Add(call.caller, INT64_MAX, [&durability, number](Reply& reply, bool due) {
    const auto succeeded = durability.SnapshotOutcome(*number);
    if (!succeeded) {
      if (due) reply.Fail(Error::kUnblocked);
    } else if (*succeeded) {
      reply.Ok();
    } else {
      reply.Fail(Error::kSaveFailed);
    }
  });
  return {};
}

Status WaitReplicas(EngineCall& call) {
  const int64_t wanted = call.args.Integer();
  const int64_t timeout = call.args.IntegerIn(0, INT64_MAX, Error::kTimeoutNegative, Error::kTimeoutNotInteger);
  RETURN_IF_ERROR(call.args.Finish());
  if (timeout > INT64_MAX - call.db.now()) return Error::kTimeoutRange;

  const Journal& journal = call.engine.journal();
  const uint64_t sequence = journal.position().sequence + (journal.open_bytes() != 0 && call.wait != nullptr ? 1 : 0);
  const auto check = [&durability = call.engine.durability(), wanted, sequence](Reply& reply, bool due) {
    const auto count = static_cast<int64_t>(durability.CountReplicasAt(sequence));
    if (count >= wanted || due) reply.Integer(count);
  };
  check(call.reply, call.wait == nullptr);
  if (call.reply.size() != 0) return {};
  const UnixMillis deadline = call.db.now() + timeout - static_cast<int64_t>(call.caller.waited);
  call.engine.pending_waits().Add(call.caller, timeout == 0 ? INT64_MAX : deadline, check);
  return {};
}

}  // namespace ringcache::engine_commands
