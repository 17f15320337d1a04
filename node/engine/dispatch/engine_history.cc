// The engine as one copy of a shard: what it records, and what changes when slots come and go.
#include "common/base/digest.h"
#include "common/commands/slot_need.h"
#include "node/engine/dispatch/engine.h"

namespace ringcache {
namespace {

// Far longer than a router tries to reissue a request.
constexpr UnixMillis kAnswerKeptMillis = 30'000;

template <class T>
std::string BytesOfNumber(T number) {
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}

std::string NameOfClient(const ClientKey& who) {
  return BytesOfNumber(who.origin->lasting_id()) + BytesOfNumber(who.client);
}

}  // namespace

void Engine::Record(const Request& request, const Caller& caller, std::string_view reply, bool may_wait) {
  const uint8_t flags = caller.protocol() == Protocol::kResp3 ? kRanInResp3 : 0;
  if (caller.slot == kManySlots)
    return journal_.RecordSplitCommand(request.args, request.command->keys.runs[0].step, flags);
  journal_.RecordCommand(caller.slot, request.args, flags);

  // If this node is lost before the reply has left, the request is reissued, and must not take a second item.
  if (!may_wait || reply.empty() || caller.who.origin->lasting_id() == 0 || !MayBlock(request)) [[likely]]
    return;
  InternalKeys(keyspace_, caller.slot)
      .Put(InternalKey::kAnswer, NameOfClient(caller.who), BytesOfNumber(caller.request) + std::string(reply),
           keyspace_.now() + kAnswerKeptMillis);
}

bool Engine::AnswerAgain(const Caller& caller, Reply& reply) {
  if (caller.slot >= kSlotCount) return false;
  const auto note = InternalKeys(keyspace_, caller.slot).Find(InternalKey::kAnswer, NameOfClient(caller.who));
  if (!note || !note->starts_with(BytesOfNumber(caller.request))) return false;
  reply.Raw(note->substr(sizeof(caller.request)));
  return true;
}

void Engine::Serve(const SlotSet& slots, uint64_t term) {
  const SlotSet before = keyspace_.served();
  if (slots == before) return;
  keyspace_.set_served(slots);
  if ((before & ~slots).any()) {
    observers_.waiters.RejectUnserved();
    observers_.watches.EndUnserved();
    observers_.tracker.InvalidateAll();
    if (slots.none()) pending_waits_.RejectAll();
  }
  if (keeps_functions() && !before[kFunctionsSlot]) OpenLibrary(term);
  FollowUp();
}

void Engine::OpenLibrary(uint64_t term) {
  functions_.BecomeHome(term);
  script_store_.Open();
}

void Engine::Add(Origin& origin) {
  observers_.outbox.Add(origin);
  if (keeps_functions()) script_store_.Tell(origin);
  observers_.outbox.Deliver();
}

void Engine::KeepScript(std::string_view body) {
  if (!keeps_functions() || busy() || !AdmitWrite(body.size()).ok()) return;
  const std::string sha = Sha1Hex(body);
  Buffer fault;
  Reply reply(fault, Protocol::kResp2);
  Interpreter& interpreter = scripts_.interpreter();
  if (interpreter.FindScript(sha) == nullptr && interpreter.Compile(sha, body, reply) == nullptr) return;
  script_store_.Keep(body, false);
  observers_.outbox.Deliver();
}

}  // namespace ringcache
