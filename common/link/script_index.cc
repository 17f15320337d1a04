#include "common/link/script_index.h"

namespace ringcache {

bool ScriptIndex::Add(const std::string& sha, size_t size, bool loaded, const Evict& evict) {
  constexpr size_t kMostScripts = 10'000;
  constexpr size_t kMostBytes = 32 << 20;
  if (const auto known = scripts_.find(sha); known != scripts_.end()) {
    if (known->second.loaded || !loaded) return false;
    Remove(sha);
  }
  while (!scripts_.empty() && (scripts_.size() >= kMostScripts || bytes_ + size > kMostBytes)) EvictOne(evict);
  Queue& queue = QueueOf(loaded);
  scripts_.emplace(sha, Script{size, loaded, queue.insert(queue.end(), sha)});
  bytes_ += size;
  return true;
}

void ScriptIndex::Clear(const Evict& evict) {
  while (!scripts_.empty()) EvictOne(evict);
}

void ScriptIndex::Remove(const std::string& sha) {
  const Script script = scripts_.extract(sha).mapped();
  QueueOf(script.loaded).erase(script.place);
  bytes_ -= script.size;
}

void ScriptIndex::EvictOne(const Evict& evict) {
  const std::string sha = QueueOf(QueueOf(false).empty()).front();
  Remove(sha);
  evict(sha);
}

}  // namespace ringcache
