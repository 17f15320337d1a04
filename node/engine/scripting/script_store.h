// The scripts of the whole cluster, kept by the home of the functions. Every front end gets each of them for its cache,
// so a script that was sent once is known through every router, and after a restart.
//
// It is bounded as those caches are. The oldest go first, and those from SCRIPT LOAD only when none from EVAL is left.
#pragma once

#include <array>
#include <deque>
#include <string>

#include "node/engine/dispatch/internal_keys.h"
#include "node/engine/dispatch/outbox.h"

namespace ringcache {

class ScriptStore {
 public:
  ScriptStore(Keyspace& keyspace, Outbox& outbox) : notes_(keyspace, kFunctionsSlot), outbox_(outbox) {}

  // When this node has become the home. It tells every origin.
  void Open();

  void Keep(std::string_view body, bool loaded);
  void Flush();
  void Tell(Origin& origin);

 private:
  void Announce(Origin& origin, std::string_view note);
  void Drop(std::deque<std::string>& from);

  InternalKeys notes_;  // each is a byte that says whether it was loaded, and the body
  Outbox& outbox_;
  std::array<std::deque<std::string>, 2> shas_;  // by whether they were loaded
  size_t bytes_ = 0;
};

}  // namespace ringcache
