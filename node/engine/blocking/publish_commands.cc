// PUBLISH and PUBSUB.
#include "common/base/glob.h"
#include "node/engine/dispatch/engine_call.h"

namespace ringcache::engine_commands {
namespace {

using link::Topic;

Status PublishTo(EngineCall& call, Topic kind) {
  // Messages leave only once the script or transaction that publishes them is over.
  const size_t unsent = call.engine.origins().CountEventBytes();
  if (unsent > BufferBudget::LimitForNode(call.memory.limit())) return Error::kOomUnsentMessages;
  const auto channel = call.args.Text();
  return call.reply.Count(call.engine.observers().topics.Publish(kind, channel, call.args.Text()));
}

Status ListChannels(EngineCall& call, Topic kind) {
  if (call.args.size() > 1) return call.reply.Fail(Error::kSubcommandSyntax, call.request.args[1], "PUBSUB");
  const std::string_view pattern = call.args.empty() ? "*" : call.args.Text();
  RETURN_IF_ERROR(CheckGlob(pattern));
  size_t count = 0;
  for (const auto& [name, subscribers] : call.engine.observers().topics.of(kind)) {
    if (!GlobMatch(pattern, name)) continue;
    call.reply.Bulk(name);
    ++count;
  }
  return call.reply.InsertArrayAt(0, count);
}

Status CountSubscribers(EngineCall& call, Topic kind) {
  call.reply.Array(2 * call.args.size());
  for (const std::string_view name : call.args.Rest()) {
    call.reply.Bulk(name);
    call.reply.Count(call.engine.observers().topics.CountSubscribers(kind, name));
  }
  return {};
}

}  // namespace

Status Publish(EngineCall& call) { return PublishTo(call, Topic::kChannel); }
Status SPublish(EngineCall& call) { return PublishTo(call, Topic::kShardChannel); }

Status PubSubChannels(EngineCall& call) { return ListChannels(call, Topic::kChannel); }
Status PubSubShardChannels(EngineCall& call) { return ListChannels(call, Topic::kShardChannel); }

Status PubSubNumSub(EngineCall& call) { return CountSubscribers(call, Topic::kChannel); }
Status PubSubShardNumSub(EngineCall& call) { return CountSubscribers(call, Topic::kShardChannel); }
Status PubSubNumPat(EngineCall& call) {
  return call.reply.Count(call.engine.observers().topics.of(Topic::kPattern).size());
}

}  // namespace ringcache::engine_commands
