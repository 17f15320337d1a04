// What the blocking forms of the pops and reads share.
#pragma once

#include "node/commands/call.h"

namespace ringcache {

// In seconds, with a fraction.
Millis ReadTimeout(ArgReader& args, UnixMillis now);

// Call this after an attempt that writes no reply when it finds nothing. If there is no reply, the command waits. In a
// transaction or a script it times out at once.
inline Status WaitUnlessAnswered(Call& call, Wait wait) {
  if (call.reply.size() != 0) return {};
  if (call.wait == nullptr) return wait.give_up(call.reply);
  *call.wait = std::move(wait);
  return {};
}

// The arguments of LMPOP and ZMPOP.
struct ManyPop {
  ArgList keys;
  bool from_first;  // of the two ends
  size_t count;
};

struct ManyPopKind {
  Type type;
  std::string_view first_end;
  std::string_view second_end;
  Status (*pop)(Call&, const ManyPop&);  // writes nothing if none of the keys exists
};

Status RunManyPop(Call& call, const ManyPopKind& kind, bool blocking);

}  // namespace ringcache
