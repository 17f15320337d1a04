// This process's copy of the script library, which all its event loops share. It is how the library gets from its home
// to the other nodes: see node/engine/scripting/script_library.h.
//
// A request that uses Lua only reads the version. The lock is taken only when something changes, when a node lacks a
// script, and for SCRIPT EXISTS.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>

#include "common/commands/request_batch.h"
#include "common/link/script_index.h"
#include "router/routing/links.h"

namespace ringcache {

class ScriptMirror {
 public:
  // Ahead of a request that uses Lua: tells the node of the library's version, unless this link has done so.
  void Tell(Peer& peer) {
    if (peer.library_version != version_.load(std::memory_order_acquire)) [[unlikely]]
      SendState(peer);
  }

  // These handle library frames from any node. The second returns whether the script is new, and must be offered to the
  // home.
  void Follow(const link::Library& state, std::string_view sources);
  bool Learn(const link::Script& script, std::string_view body);

  // Sends the home a new script, or some of those that it has yet to confirm.
  void Offer(Peer& home, std::string_view body);
  void OfferUnstored(Peer& home);

  // The bodies of the known scripts that a request names, as words.
  std::string BodiesFor(const Request& request);

  std::optional<std::string> BodyOf(std::string_view sha);
  bool Has(std::string_view sha);
  size_t size();

 private:
  struct Script {
    std::string body;
    bool stored = false;  // by the home
  };

  void SendState(Peer& peer);
  void FollowFlush(uint64_t flushed_at);

  std::atomic<uint64_t> version_ = 0;
  std::mutex mutex_;
  uint64_t flushed_at_ = 0;
  std::string function_sources_;
  ScriptIndex index_;
  std::map<std::string, Script, std::less<>> scripts_;  // by SHA-1
};

}  // namespace ringcache
