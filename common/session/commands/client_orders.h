// What one client asks to have done to others, as plain values that travel to other threads and other routers.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/clock.h"
#include "common/session/connection/client_state.h"

namespace ringcache {

class FrontEndGroup;

struct ClientFilter {
  std::vector<int64_t> ids;
  std::optional<std::string> remote;
  std::optional<std::string> local;
  std::string type;
  std::string user;
  uint64_t spared_id = 0;

  bool Matches(const Session& session) const;

  // Returns false if CLIENT knows no such type.
  bool SetType(std::string_view name);
};

struct ClientOrder {
  // As in proto/peers.proto. The last three are for all clients, present and future, and match none.
  enum class Action : uint8_t { kFind, kList, kKill, kTimeOut, kInterrupt, kPauseWrites, kPauseAll, kUnpause };

  Action action = Action::kFind;
  ClientFilter filter;
  uint64_t sender = 0;  // a client that kills itself gets its reply first
  Millis pause{0};
};

struct MatchedClient {
  ClientPlace place;
  bool blocked = false;  // when the order came
  std::string line;      // for kList
};

using MatchedClients = std::map<uint64_t, MatchedClient>;  // by id
using OrderDone = std::function<void(const MatchedClients&)>;

// The cluster's routers but this one. Any thread may call it, and it calls back on any thread.
class OtherRouters {
 public:
  virtual ~OtherRouters() = default;

  // A router that does not answer soon is passed over.
  virtual void Forward(const ClientOrder& order, OrderDone done) = 0;

  // Tells `listener` that a key which `reader` has cached is stale, or with no key that any may be.
  virtual void Invalidate(const ClientPlace& listener, std::optional<std::string_view> key,
                          const SessionAddress& reader) = 0;
};

// On the clients of this process, and of the whole cluster. `done` may run on any thread.
void CarryOutHere(FrontEndGroup& group, const ClientOrder& order, OrderDone done);
void CarryOut(FrontEndGroup& group, const ClientOrder& order, OrderDone done);

}  // namespace ringcache
