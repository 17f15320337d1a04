// What the handlers of engine.def work with. They are the functions of `engine_commands`, one for each row.
#pragma once

#include "node/commands/call.h"
#include "node/engine/dispatch/engine.h"

namespace ringcache {

struct EngineCall : Call {
  Engine& engine;
  const Caller& caller;
  const Request& request;
};

// A handler that needs only the keyspace. It is null for other commands, and those never appear in a journal.
using KeyspaceHandler = Status (*)(Call&);
KeyspaceHandler KeyspaceHandlerOf(const Command& command);

namespace engine_commands {

#define COMMAND(id, ...) Status id(EngineCall& call);
#define CONTAINER(...)
#include "common/commands/engine.def"
#undef COMMAND
#undef CONTAINER

}  // namespace engine_commands
}  // namespace ringcache
