// The replies of blocking commands that took something. If the node is lost before such a reply has left, the router
// sends the request again, to a replica that has already applied the pop. The replica must then give the same reply,
// and not take a second item. So each reply is kept in an internal key, and is journaled with its pop.
//
// A reply is forgotten when the router acknowledges it, and expires if the router has died. A large reply expires long
// before the record that the request was answered. A request that is sent again in between is told that its outcome is
// unknown. Routers stop resending well before that record expires: see link::kAnswersKept.
#pragma once

#include <optional>
#include <string_view>

#include "node/engine/dispatch/internal_keys.h"

namespace ringcache {

// Names a request on every node. Only a client's latest answer in each slot is kept.
struct AnswerId {
  uint64_t origin;  // its Origin::lasting_id
  uint32_t client;
  uint32_t ticket;
  SlotId slot;
};

void RememberAnswer(Keyspace& keyspace, const AnswerId& id, std::string_view reply);
void ForgetAnswer(Keyspace& keyspace, const AnswerId& id);

// Returns nothing if the request has not been answered, and an empty string if it has but its reply has expired.
std::optional<std::string_view> RecallAnswer(Keyspace& keyspace, const AnswerId& id);

}  // namespace ringcache
