#include "tests/simulation/workload/keys.h"

#include <fmt/core.h>

namespace ringcache::simulation {

std::string NewTag() { return fmt::format("{{{}}}", RandomHex(4)); }

Words NewKeys(std::string_view prefix, size_t count) {
  const std::string stem = fmt::format("{}{}:", prefix, RandomHex(4));
  Words keys;
  while (keys.size() < count) keys.push_back(stem + std::to_string(keys.size()));
  return keys;
}

SlotId SlotOf(const Client& client, const std::string& key) {
  return client.database() == 0 ? KeySlot(key) : PinnedSlot(client.database());
}

bool IsExcused(const Client& client, const ExcusedLosses& losses, const std::string& key, Counts& counts) {
  const bool excused = losses.Covers(SlotOf(client, key));
  ++counts[excused ? "keys excused" : "keys checked"];
  return excused;
}

bool IsAtomicityExcused(const ExcusedLosses& losses, Counts& counts) {
  ++counts[losses.CoversAny() ? "workloads across shards excused" : "workloads across shards checked"];
  return losses.CoversAny();
}

}  // namespace ringcache::simulation
