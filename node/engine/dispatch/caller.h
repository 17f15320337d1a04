// The client and the request on whose behalf the engine runs a command.
#pragma once

#include <compare>
#include <cstdint>
#include <span>

#include "common/link/messages.h"
#include "common/resp/reply.h"

namespace ringcache {

// Names an origin: a router's link, or a standalone node's front end. An id is never used again, so one that has
// outlived its origin finds nothing. See origins.h.
enum class OriginId : uint32_t { kNone };

struct ClientKey {
  OriginId origin = OriginId::kNone;
  uint32_t client = 0;  // the origin's number for it

  auto operator<=>(const ClientKey&) const = default;
};

struct Borrowing;

struct Caller {
  ClientKey who;
  uint32_t ticket = 0;               // the origin's number for the request
  SlotId slot = 0;                   // kManySlots if each key has its own, or if there are none
  uint8_t flags = 0;                 // link::Flag
  bool checks_only = false;          // as in Call
  uint64_t waited = 0;               // milliseconds, if it is a blocking command that has waited on another node
  std::span<const SlotRange> slots;  // for a command without keys; if empty, just `slot`
  const Borrowing* borrowing = nullptr;

  Protocol protocol() const { return (flags & link::kResp3) != 0 ? Protocol::kResp3 : Protocol::kResp2; }
};

}  // namespace ringcache
