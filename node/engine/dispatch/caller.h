// Whom the engine runs a command for, and how it reaches them afterwards.
#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "common/link/frame.h"

namespace ringcache {

// A router's link, or a standalone node's front end. The engine calls it only between commands, except FindScript.
class Origin {
 public:
  virtual ~Origin() = default;

  // The reply to a request that Engine::Execute did not answer.
  virtual void DeliverReply(uint32_t client, uint32_t request, std::string_view reply) = 0;

  // For a waiting request whose slot has gone elsewhere.
  virtual void Reject(uint32_t /*client*/, uint32_t /*request*/) {}

  // The same on every node, and across its connections. 0 if it never sends a request twice.
  virtual uint64_t lasting_id() const { return 0; }

  // Whole frames, from link::Kind::kMessage on.
  virtual void DeliverEvents(std::string_view frames) = 0;

  // The body of a script that EVALSHA may run, good until the next call. Null if there is none. `sha` is in lower case.
  virtual const std::string* FindScript(std::string_view sha) = 0;

 private:
  friend class Outbox;
  Buffer undelivered_;
};

struct ClientKey {
  Origin* origin = nullptr;
  uint32_t client = 0;  // the origin's number for it

  auto operator<=>(const ClientKey&) const = default;
};

struct Caller {
  ClientKey who;
  uint32_t request = 0;
  SlotId slot = 0;                   // kManySlots if each key has its own, or if there are none
  uint8_t flags = 0;                 // link::Flag
  uint64_t waited = 0;               // milliseconds, if it is a blocking command that has waited on another node
  std::span<const SlotRange> slots;  // for a command without keys; if empty, just `slot`

  Protocol protocol() const { return (flags & link::kResp3) != 0 ? Protocol::kResp3 : Protocol::kResp2; }
};

}  // namespace ringcache
