// Where a front end sends the commands that need a node. A router routes them over links, and a standalone node calls
// its engine. There is one backend per event loop, and it is called only there.
#pragma once

#include <functional>
#include <string>

#include "common/cluster/settings.h"
#include "common/commands/slot_need.h"
#include "common/link/frame.h"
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

  // Likewise for a packed transaction, whose commands that run scripts were first shown to SupplyScript.
  virtual void SubmitTransaction(Session& session, const Request& packed, SlotNeed slot) = 0;
  virtual void SupplyScript(const Request& /*request*/, SlotNeed /*slot*/) {}

  // A client has sent a script that the cache did not have. It should outlive this process.
  virtual void KeepScript(std::string_view /*body*/) {}

  virtual void Unwatch(const Session& session, SlotNeed slot) = 0;

  // Ends the session's latest command, if it is waiting for its keys.
  virtual void Unblock(const Session& session, link::Notice how) = 0;

  // The client has taken its output, or never will.
  virtual void OnOutputTaken(Session& /*session*/) {}

  // This loop now has so many subscribers to the topic. Events come back through FrontEnd::OnEvent.
  virtual void Subscribe(link::Topic kind, std::string_view name, size_t subscribers) = 0;

  // The error for every command while a long script holds all there is, or none.
  virtual Error busy() const { return Error::kNone; }

  // Asks everything that holds keys: kReport, kResetCounters or kSync.
  virtual void Poll(link::Kind question, std::function<void(const Stats&)> done) = 0;

  // Changes settings everywhere. Both may be called on any thread, `done` with what went wrong or with nothing.
  virtual void Configure(SettingsEdit edit, std::function<void(const std::string&)> done) = 0;
};

}  // namespace ringcache
