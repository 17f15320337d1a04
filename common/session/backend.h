// Where a front end sends the commands that need a node. A router routes them over links, and a standalone node calls
// its engine. There is one backend per event loop, and it is called only there.
#pragma once

#include <functional>
#include <string>

#include "common/cluster/settings.h"
#include "common/commands/slot_need.h"
#include "common/link/messages.h"
#include "common/link/stats.h"

namespace ringcache {

class Session;

class Backend {
 public:
  virtual ~Backend() = default;

  // A client has sent a little input. Returns true to have it run at the end of the turn, with that of other clients.
  virtual bool Preview(const Session& /*session*/, std::string_view /*input*/) { return false; }

  // Requests that are probably about to be submitted are announced as they are parsed, and then their batch begins.
  virtual void Announce(const Session& /*session*/, const Request& /*request*/) {}
  virtual void BeginBatch() {}

  // The request is known, allowed and of the right arity. The backend either calls Session::Answer, or calls
  // Session::Expect now and Session::Complete exactly once. The request's bytes last only for this call.
  virtual void Submit(Session& session, const Request& request) = 0;

  // Likewise for a packed transaction.
  virtual void SubmitTransaction(Session& session, const Request& packed, SlotNeed slot) = 0;

  // Of the script library. The digest is in lower case.
  virtual bool HasScript(std::string_view sha) = 0;
  virtual size_t CountScripts() = 0;

  virtual void Unwatch(const Session& session, SlotNeed slot) = 0;

  // Ends the command that the session is blocked on, if it is still waiting for its keys.
  virtual void Unblock(const Session& session, link::Notice::What how) = 0;

  // The client has taken its output or never will, or the memory that it waited for is there.
  virtual void OnOutputTaken(Session& /*session*/) {}

  // Around a session's life. At its end it expects no reply.
  virtual void OnSessionBegin(Session& /*session*/) {}
  virtual void OnSessionEnd(Session& /*session*/) {}

  // What the backend holds for the client's requests, and what it only keeps for later ones. Trim frees the latter.
  struct Memory {
    size_t held = 0;
    size_t spare = 0;
  };
  virtual Memory MemoryOf(const Session& /*session*/) const { return {}; }
  virtual void Trim(const Session& /*session*/) {}

  // From ClientMemory: its budget has become crowded or is so no longer, and some of it is free again.
  virtual void OnCrowded(bool /*crowded*/) {}
  virtual void OnMemoryFreed() {}

  // This loop now has so many subscribers to the topic. Events come back through FrontEnd::OnEvent.
  virtual void Subscribe(link::Topic kind, std::string_view name, size_t subscribers) = 0;

  // The error for every command while a long script holds all there is, or none.
  virtual Error busy() const { return Error::kNone; }

  // Asks everything that holds keys.
  virtual void Poll(link::Poll::Question question, std::function<void(const Stats&)> done) = 0;

  // Changes settings everywhere. Both may be called on any thread, `done` with what went wrong or with nothing.
  virtual void Configure(SettingsEdit edit, std::function<void(const std::string&)> done) = 0;
};

}  // namespace ringcache
