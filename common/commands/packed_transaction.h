// A transaction travels to its node as one request:
//
//   EXEC watches [database command]...
//
// `watches` counts the keys named in WATCH since the last EXEC, so that a node which missed one fails the transaction.
// Each command is its RESP bytes.
#pragma once

#include <vector>

#include "common/commands/request_batch.h"

namespace ringcache {

// Calls visit(request) for each well-formed command of a packed transaction, or for any other request itself.
template <class Visit>
void ForEachCommand(const Request& request, Visit visit) {
  if (request.command->id != CommandId::kExec) return visit(request);
  std::vector<std::string_view> words;
  for (size_t i = 3; i < request.args.size(); i += 2) {
    const Request step = ParseWhole(request.args[i], words);
    if (step.command != nullptr && step.command->Takes(step.args.size())) visit(step);
  }
}

// Whether it, or any command of a packed transaction, may write.
inline bool MayWrite(const Request& request) {
  bool writes = false;
  ForEachCommand(request, [&](const Request& step) { writes |= step.command->Has(kWrite | kMayWrite); });
  return writes;
}

// Whether its first argument is a script's SHA-1.
inline bool NamesScript(const Request& request) {
  return request.command->id == CommandId::kEvalSha || request.command->id == CommandId::kEvalShaRo;
}

}  // namespace ringcache
