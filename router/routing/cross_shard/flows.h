// How each kind of command that spans slots is carried out under a batch's locks. No command's logic is here: these
// only choose where its own handler runs, and what must travel there.
#pragma once

#include "router/routing/cross_shard/step.h"

namespace ringcache {

// Adds the step's first operations, and says how it goes on.
void PlanCommand(Step& step);

// For the commands that need whole values from other shards: set algebra, RENAME, SORT and their like.
void PlanBorrowing(Step& step);

// A request of these words.
std::string EncodeRequest(ArgList words);

inline bool IsError(std::string_view result) { return result.starts_with('-'); }

}  // namespace ringcache
