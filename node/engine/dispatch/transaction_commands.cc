// WATCH, and EXEC in the packed form that common/commands/packed_transaction.h describes.
#include <vector>

#include "node/engine/dispatch/engine_call.h"

namespace ringcache::engine_commands {

Status Watch(EngineCall& call) {
  call.engine.observers().watches.Watch(call.caller, call.args.Rest());
  return call.reply.Ok();
}

Status Exec(EngineCall& call) {
  const int64_t watches = call.args.Integer();
  const ArgList steps = call.args.Rest();
  static std::vector<std::string_view> words;  // one transaction runs at a time

  // Every step is checked, and room is made for all, before the first runs.
  Status refusal = steps.size() % 2 == 0 ? call.args.status() : Error::kSyntax;
  bool needs_room = false;
  bool writes = false;
  for (size_t i = 1; i < steps.size(); i += 2) {
    const Request step = ParseWhole(steps[i], words);
    if (!Engine::Runs(step) || step.command->Has(kUnqueued)) {
      refusal = Error::kSyntax;
    } else {
      writes |= step.command->Has(kWrite);
      needs_room |= step.command->Has(kDenyOom) || (step.command->Has(kRunsScripts) && !step.command->Has(kRead));
    }
  }
  if (refusal.ok() && writes) refusal = call.engine.AdmitWrite(call.request.bytes.size());
  if (refusal.ok() && needs_room) refusal = call.memory.MakeRoom(call.request.bytes.size());
  const bool unchanged = call.engine.observers().watches.End(call.caller.who, watches);
  if (!refusal.ok()) {
    call.reply.Fail(refusal.error());
    AbortExec(call.reply);
    return {};
  }
  if (!unchanged) return call.reply.NullArray();

  call.reply.Array(steps.size() / 2);
  call.memory.set_in_transaction(true);
  for (size_t i = 0; i < steps.size(); i += 2) {
    Caller caller = call.caller;
    if (int64_t database = 0; call.standalone && ParseInteger(steps[i], database))
      caller.slot = PinnedSlot(static_cast<int>(database));
    Reply element = call.reply.Element();
    call.engine.Dispatch(ParseWhole(steps[i + 1], words), caller, Engine::Nesting::kInTransaction, element);
    // A reply that is too big will be discarded, but the remaining steps must still run. So stop it from growing.
    if (call.reply.too_big()) call.reply.Cut(kMaxReplySize + 1);
  }
  call.memory.set_in_transaction(false);
  if (words.capacity() > Buffer::kKeptCapacity / sizeof(std::string_view)) words = std::vector<std::string_view>();
  return {};
}

}  // namespace ringcache::engine_commands
