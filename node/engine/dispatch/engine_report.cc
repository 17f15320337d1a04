// The engine's stats for INFO.
#include <fmt/core.h>

#include <algorithm>

#include "common/base/process.h"
#include "node/engine/dispatch/engine.h"

namespace ringcache {

void Engine::Report(Stats& stats) {
  peak_memory_ = std::max(peak_memory_, memory_.used());
  stats.Add("used_memory", memory_.used());
  stats.Add("used_memory_rss", ResidentBytes());
  stats.Add("used_memory_peak", peak_memory_);
  stats.Add("used_memory_startup", memory_.footprint());
  stats.Add("used_memory_dataset", heap::Used());
  stats.Add("maxmemory", memory_.limit());
  stats.Add("lazyfree_pending_objects", keyspace_.reaper().pending());

  const KeyspaceCounters& counters = keyspace_.counters();
  stats.Add("keyspace_hits", counters.hits);
  stats.Add("keyspace_misses", counters.misses);
  stats.Add("expired_keys", counters.expired);
  stats.Add("evicted_keys", counters.evicted);
  durability_->Report(stats);

  stats.Add("used_memory_lua", scripts_.interpreter().used_memory());
  stats.Add("blocked_clients", observers_.waiters.size());
  stats.Add("tracking_total_keys", observers_.tracker.size());
  stats.Add("pubsub_channels_max", observers_.topics.of(link::Topic::kChannel).size());
  stats.Add("pubsub_patterns_max", observers_.topics.of(link::Topic::kPattern).size());
  stats.Add("pubsubshard_channels_max", observers_.topics.of(link::Topic::kShardChannel).size());

  const int64_t now_seconds = clock_.Now() / 1000;
  for (int database = 0; database < kDatabaseCount; ++database) {
    const auto& [keys, census] = keyspace_.totals(database);
    if (keys == 0) continue;
    stats.Add(fmt::format("keys:db{}", database), keys);
    stats.Add(fmt::format("expiring:db{}", database), int64_t{census.expiring});
    stats.Add(fmt::format("ttl_seconds:db{}", database),
              std::max<int64_t>(0, census.due_seconds - now_seconds * census.expiring));
  }
  for (const Command& command : AllCommands()) {
    const uint64_t ticks = ticks_[command.index()];
    if (ticks != 0) stats.Add(fmt::format("micros:{}", command.name), TicksToMicros(ticks));
    const uint64_t calls = calls_in_scripts_[command.index()];
    if (calls != 0) stats.Add(fmt::format("calls:{}", command.name), calls);
  }
}

void Engine::ResetCounters() {
  keyspace_.counters() = {.changes = keyspace_.counters().changes};
  ticks_ = calls_in_scripts_ = {};
  untimed_ = {};
  peak_memory_ = 0;
}

}  // namespace ringcache
