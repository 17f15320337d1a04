// The engine's figures for INFO.
#include <fmt/core.h>

#include <algorithm>

#include "common/base/process.h"
#include "node/engine/dispatch/engine.h"

namespace ringcache {

void Engine::Report(Figures& figures) {
  peak_memory_ = std::max(peak_memory_, memory_.used());
  figures.Add("used_memory", memory_.used());
  figures.Add("used_memory_rss", ResidentBytes());
  figures.Add("used_memory_peak", peak_memory_);
  figures.Add("used_memory_startup", memory_.footprint());
  figures.Add("used_memory_dataset", heap::Used());
  figures.Add("maxmemory", memory_.limit());
  figures.Add("lazyfree_pending_objects", keyspace_.reaper().pending());

  const KeyspaceCounters& counters = keyspace_.counters();
  figures.Add("keyspace_hits", counters.hits);
  figures.Add("keyspace_misses", counters.misses);
  figures.Add("expired_keys", counters.expired);
  figures.Add("evicted_keys", counters.evicted);
  durability_->Report(figures);

  figures.Add("used_memory_lua", scripts_.interpreter().used_memory());
  figures.Add("blocked_clients", audience_.waiters.size());
  figures.Add("tracking_total_keys", audience_.tracker.size());
  figures.Add("pubsub_channels_max", audience_.topics.of(link::Topic::kChannel).size());
  figures.Add("pubsub_patterns_max", audience_.topics.of(link::Topic::kPattern).size());
  figures.Add("pubsubshard_channels_max", audience_.topics.of(link::Topic::kShardChannel).size());

  const int64_t now_seconds = clock_.Now() / 1000;
  for (int database = 0; database < kDatabaseCount; ++database) {
    const auto& [keys, census] = keyspace_.totals(database);
    if (keys == 0) continue;
    figures.Add(fmt::format("keys:db{}", database), keys);
    figures.Add(fmt::format("expiring:db{}", database), int64_t{census.expiring});
    figures.Add(fmt::format("ttl_seconds:db{}", database),
                std::max<int64_t>(0, census.due_seconds - now_seconds * census.expiring));
  }
  for (const Command& command : AllCommands()) {
    const uint64_t ticks = ticks_[command.index()];
    if (ticks != 0) figures.Add(fmt::format("micros:{}", command.name), TicksToMicros(ticks));
    const uint64_t calls = calls_in_scripts_[command.index()];
    if (calls != 0) figures.Add(fmt::format("calls:{}", command.name), calls);
  }
}

void Engine::ResetCounters() {
  keyspace_.counters() = {.changes = keyspace_.counters().changes};
  ticks_ = calls_in_scripts_ = {};
  untimed_ = {};
  peak_memory_ = 0;
}

}  // namespace ringcache
