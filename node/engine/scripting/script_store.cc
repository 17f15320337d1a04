#include "node/engine/scripting/script_store.h"

#include "common/base/digest.h"

namespace ringcache {
namespace {

constexpr size_t kMostStoredScripts = 10'000;
constexpr size_t kMostStoredBytes = 32 << 20;

}  // namespace

void ScriptStore::Open() {
  shas_ = {};
  bytes_ = 0;
  notes_.ForEach(InternalKey::kScript, [&](std::string_view sha, std::string_view note) {
    shas_[note[0] != 0 ? 1 : 0].emplace_back(sha);
    bytes_ += note.size();
  });
  for (Origin* origin : outbox_.origins()) Tell(*origin);
}

void ScriptStore::Announce(Origin& origin, std::string_view note) {
  link::AppendFrame(outbox_.To(origin), {.request = note[0] != 0 ? 1U : 0U, .kind = link::Kind::kKeptScript},
                    note.substr(1));
}

void ScriptStore::Tell(Origin& origin) {
  notes_.ForEach(InternalKey::kScript,
                 [&](std::string_view /*sha*/, std::string_view note) { Announce(origin, note); });
}

void ScriptStore::Drop(std::deque<std::string>& from) {
  bytes_ -= notes_.Find(InternalKey::kScript, from.front()).value_or("").size();
  notes_.Erase(InternalKey::kScript, from.front());
  from.pop_front();
}

void ScriptStore::Keep(std::string_view body, bool loaded) {
  if (body.size() > kMostStoredBytes / 4) return;
  const std::string sha = Sha1Hex(body);
  const std::string note = (loaded ? '\1' : '\0') + std::string(body);
  const auto known = notes_.Find(InternalKey::kScript, sha);
  if (known && (known->front() != 0 || !loaded)) {
    for (Origin* origin : outbox_.origins()) Announce(*origin, *known);
    return;
  }
  if (known) {
    std::erase(shas_[0], sha);
    bytes_ -= note.size();
  }
  while (shas_[0].size() + shas_[1].size() >= kMostStoredScripts || bytes_ + note.size() > kMostStoredBytes)
    Drop(shas_[shas_[0].empty() ? 1 : 0]);
  notes_.Put(InternalKey::kScript, sha, note);
  shas_[loaded ? 1 : 0].push_back(sha);
  bytes_ += note.size();
  for (Origin* origin : outbox_.origins()) Announce(*origin, note);
}

void ScriptStore::Flush() {
  for (auto& shas : shas_) {
    while (!shas.empty()) Drop(shas);
  }
  // The loops of a router share one cache. The number lets them tell one flush from the next.
  const link::Header event{.request = static_cast<uint32_t>(SecureRandom()), .kind = link::Kind::kScriptsFlushed};
  for (Origin* origin : outbox_.origins()) link::AppendFrame(outbox_.To(*origin), event);
}

}  // namespace ringcache
