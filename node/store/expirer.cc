#include "node/store/expirer.h"

#include <algorithm>

namespace ringcache {
namespace {

constexpr int kSkipsPerStep = 1024;

// When few keys of many are due each second, every segment is opened for little gain. Resting by the work that was
// wasted keeps that to about a tenth of the CPU.
constexpr size_t kSparedPerRestMilli = 10'000;
constexpr UnixMillis kLongestRest = 3000;

// Summaries know only the second. While a pass is cheap it is repeated within that second, to be prompt.
constexpr size_t kSparedInCheapPass = 100'000;

}  // namespace

// The first test keeps a clock that is set back from lengthening the rest.
bool Expirer::Resting() const { return keyspace_.now() >= rest_began_ && keyspace_.now() < rest_ends_; }

bool Expirer::ExpireSome() {
  if (Resting() || (keyspace_.GrandTotals().census.expiring == 0 && !keyspace_.AnyHiddenExpires())) return false;
  const SlotId end = keyspace_.AnyHiddenExpires() ? kTableCount : kSlotCount;
  const UnixMillis now = keyspace_.now();
  bool opened = false;
  for (int skips = 0; !opened && skips < kSkipsPerStep; ++skips) {
    if (!walk_.Seek([&](SlotId slot) { return keyspace_.census(slot).expiring != 0 && keyspace_.MayDropFrom(slot); },
                    end)) {
      const auto rest = std::min<UnixMillis>(static_cast<UnixMillis>(spared_ / kSparedPerRestMilli), kLongestRest);
      rest_began_ = now;
      rest_ends_ =
          spared_ < kSparedInCheapPass ? now + rest + 1 : std::max(now + rest, UnixMillis{DueSecond(now)} * 1000);
      spared_ = 0;
      return false;
    }
    const SlotId slot = walk_.slot();
    const auto is_due = [&](const KeyTable::Summary& summary) { return opened = summary.first_due <= DueSecond(now); };
    walk_.Advance(keyspace_.keys(slot).Sweep(walk_.position(), is_due, [&](Entry* entry) {
      const bool expired = entry->ExpiredAt(now);
      if (expired) {
        expired_.push_back(entry);
      } else {
        ++spared_;
      }
      return !expired;
    }));
    for (Entry* entry : expired_) keyspace_.Drop(slot, entry, HashKey(entry->key()), Keyspace::Cause::kExpired);
    expired_.clear();
  }
  return true;
}

}  // namespace ringcache
