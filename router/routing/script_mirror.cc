#include "router/routing/script_mirror.h"

#include "common/base/digest.h"
#include "common/commands/packed_transaction.h"

namespace ringcache {

void ScriptMirror::SendState(Peer& peer) {
  const std::lock_guard lock(mutex_);
  peer.library_version = version_;
  peer.Send({}, link::Library{peer.library_version, flushed_at_}, function_sources_);
}

void ScriptMirror::FollowFlush(uint64_t flushed_at) {
  if (flushed_at <= flushed_at_) return;
  flushed_at_ = flushed_at;
  index_ = {};
  scripts_.clear();
}

void ScriptMirror::Follow(const link::Library& state, std::string_view sources) {
  const std::lock_guard lock(mutex_);
  if (state.version <= version_) return;
  FollowFlush(state.flushed_at);
  function_sources_ = sources;
  version_ = state.version;
}

bool ScriptMirror::Learn(const link::Script& script, std::string_view body) {
  const std::string sha = Sha1Hex(body);
  const std::lock_guard lock(mutex_);
  FollowFlush(script.flushed_at);
  if (script.flushed_at < flushed_at_) return false;
  const bool added = index_.Add(sha, body.size(), script.loaded == link::Bool::kTrue,
                                [&](const std::string& evicted) { scripts_.erase(evicted); });
  Script& kept = scripts_[sha];
  if (added) kept.body = body;
  kept.stored |= script.stored == link::Bool::kTrue;
  return added && !kept.stored;
}

void ScriptMirror::Offer(Peer& home, std::string_view body) {
  const std::lock_guard lock(mutex_);
  home.Send({}, link::Script{.flushed_at = flushed_at_}, body);
}

void ScriptMirror::OfferUnstored(Peer& home) {
  constexpr size_t kMostBytes = 1 << 20;
  const std::lock_guard lock(mutex_);
  size_t bytes = 0;
  for (const auto& [sha, script] : scripts_) {
    if (script.stored) continue;
    home.Send({}, link::Script{.flushed_at = flushed_at_}, script.body);
    bytes += script.body.size();
    if (bytes >= kMostBytes) return;
  }
}

std::string ScriptMirror::BodiesFor(const Request& request) {
  std::map<std::string_view, std::string_view> bodies;  // a transaction may name one many times
  const std::lock_guard lock(mutex_);
  ForEachCommand(request, [&](const Request& step) {
    const auto found = NamesScript(step) ? scripts_.find(ToLower(step.args[1])) : scripts_.end();
    if (found != scripts_.end()) bodies.emplace(found->first, found->second.body);
  });
  Buffer bytes;
  Reply words(bytes, Protocol::kResp2);
  for (const auto& [sha, body] : bodies) words.Bulk(body);
  return std::string(bytes.view());
}

std::optional<std::string> ScriptMirror::BodyOf(std::string_view sha) {
  const std::lock_guard lock(mutex_);
  const auto found = scripts_.find(sha);
  return found != scripts_.end() ? std::optional(found->second.body) : std::nullopt;
}

bool ScriptMirror::Has(std::string_view sha) {
  const std::lock_guard lock(mutex_);
  return index_.contains(sha);
}

size_t ScriptMirror::size() {
  const std::lock_guard lock(mutex_);
  return index_.size();
}

}  // namespace ringcache
