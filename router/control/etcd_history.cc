#include "router/control/etcd_history.h"

#include <chrono>
#include <utility>

namespace ringcache {
namespace {

// Either is worth a compaction.
constexpr uint64_t kMostOldVersions = 256;
constexpr uint64_t kMostOldBytes = 8 << 20;

constexpr std::chrono::minutes kKeptForOthers(5);

// An eighth of etcd's default quota.
constexpr uint64_t kMostBytesKeptForOthers = 256 << 20;

}  // namespace

// A router that has just started cannot tell what was compacted before, so it counts all versions once.
void EtcdHistory::Observe(Instant now, int64_t revision, int64_t version, uint64_t map_bytes) {
  const int64_t added = version - std::exchange(version_, version);
  if (added > 0) samples_.push_back({now, revision, static_cast<uint64_t>(added), added * map_bytes});
}

std::optional<int64_t> EtcdHistory::Target(Instant now, bool shared) const {
  // The first sample may be that guess, which is no reason to take history from others.
  uint64_t later_bytes = 0;
  for (size_t i = 1; i < samples_.size(); ++i) later_bytes += samples_[i].bytes;
  const bool keeps_recent = shared && later_bytes <= kMostBytesKeptForOthers;

  Sample freed{};
  for (const Sample& sample : samples_) {
    if (keeps_recent && now - sample.seen < kKeptForOthers) break;
    freed = {sample.seen, sample.revision, freed.versions + sample.versions, freed.bytes + sample.bytes};
  }
  if (freed.versions < kMostOldVersions && freed.bytes < kMostOldBytes) return std::nullopt;
  return freed.revision;
}

void EtcdHistory::OnCompacted(int64_t revision) {
  while (!samples_.empty() && samples_.front().revision <= revision) samples_.pop_front();
}

}  // namespace ringcache
