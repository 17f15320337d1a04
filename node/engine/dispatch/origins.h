// Where requests come from, and how the engine reaches their clients afterwards. Everything else in the engine holds
// only an OriginId, and whatever is sent to an origin that has gone is dropped here.
#pragma once

#include <map>
#include <ranges>
#include <string_view>
#include <vector>

#include "node/engine/dispatch/caller.h"

namespace ringcache {

// A router's link, or a standalone node's front end.
class Origin {
 public:
  virtual ~Origin() = default;

  // The reply to a request that Engine::Execute did not answer.
  virtual void DeliverReply(uint32_t client, uint32_t ticket, std::string_view reply) = 0;

  // For a waiting request whose slot has gone elsewhere.
  virtual void Reject(uint32_t /*client*/, uint32_t /*ticket*/) {}

  // Takes complete event frames, whose kinds are link::Kind::kMessage or higher. Called only between commands.
  virtual void DeliverEvents(std::string_view frames) = 0;

  // A frame about the script library. It may come in the middle of a command, and must arrive before that one's reply.
  virtual void DeliverLibraryFrame(std::string_view /*frame*/) {}

  // While this is false, the origin's blocked clients are not served. The origin calls Engine::FollowUp once it has
  // room again.
  virtual bool HasRoomForReplies() const { return true; }

  // An id that is the same on every node and across reconnections. 0 for an origin that never sends a request twice.
  virtual uint64_t lasting_id() const { return 0; }
};

class Origins {
 public:
  OriginId Add(Origin& origin);
  void Remove(OriginId id) { entries_.erase(id); }
  auto ids() const { return entries_ | std::views::keys; }

  // Null once it has gone.
  Origin* Find(OriginId id) const;

  void DeliverReply(const ClientKey& client, uint32_t ticket, std::string_view reply) const;
  void Reject(const ClientKey& client, uint32_t ticket) const;

  // Where to append an event's frame. Events arise while a reply is half written, so they wait for DeliverEvents.
  Buffer& EventsFor(OriginId id);
  void DeliverEvents() {
    if (!due_.empty()) DeliverDueEvents();
  }
  size_t CountEventBytes() const;

 private:
  struct Entry {
    Origin* origin;
    Buffer events;
  };

  void DeliverDueEvents();

  std::map<OriginId, Entry> entries_;
  std::vector<OriginId> due_;
  uint32_t latest_id_ = 0;
  Buffer scratch_;
  Buffer discarded_;
};

}  // namespace ringcache
