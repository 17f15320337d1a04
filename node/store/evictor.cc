#include "node/store/evictor.h"

#include <algorithm>
#include <functional>

namespace ringcache {
namespace {

using Keys = EvictionPolicy::Keys;

constexpr size_t kSampleSize = 128;
constexpr size_t kSampledPerVictim = 16;

// Where the keys that may go are rare, a smaller sample has to do.
constexpr size_t kMaxVisited = 8192;

size_t Allowed(Keys keys, uint64_t count, const Census& census, int database) {
  switch (keys) {
    case Keys::kDisposable: return database == 0 ? census.disposable : 0;
    case Keys::kVolatile: return census.expiring;
    case Keys::kAll: return count;
    case Keys::kNone: break;
  }
  return 0;
}

}  // namespace

void Evictor::set_policy(const EvictionPolicy& policy) {
  policy_ = policy;
  keyspace_.usage().set_order(policy.order);
  victims_.clear();
}

size_t Evictor::Population() const {
  const DatabaseTotals totals = policy_.keys == Keys::kDisposable ? keyspace_.totals(0) : keyspace_.GrandTotals();
  return Allowed(policy_.keys, totals.keys, totals.census, 0);
}

size_t Evictor::Population(SlotId slot) const {
  return Allowed(policy_.keys, keyspace_.keys(slot).size(), keyspace_.census(slot), DatabaseOf(slot));
}

bool Evictor::Allows(const Entry& entry) const {
  if (keyspace_.Spares(entry.key())) return false;
  return policy_.keys == Keys::kAll || (policy_.keys == Keys::kVolatile ? entry.has_deadline() : entry.is_disposable());
}

void Evictor::ChooseVictims(size_t population) {
  const auto may_hold_one = [&](const KeyTable::Summary& summary) {
    if (policy_.keys == Keys::kDisposable) return summary.any_disposable;
    return policy_.keys == Keys::kAll || summary.first_due != KeyTable::Summary::kNever;
  };
  size_t visited = 0;
  int laps = 0;
  while (victims_.empty() || (victims_.size() < std::min(kSampleSize, population) && visited < kMaxVisited)) {
    if (!hand_.Seek([&](SlotId slot) { return Population(slot) != 0 && keyspace_.MayDropFrom(slot); }, kSlotCount)) {
      // The keys that may go are all spared, or in slots that this node only has a copy of.
      if (++laps == 2 && victims_.empty()) return;
      continue;
    }
    const SlotId slot = hand_.slot();
    hand_.Advance(keyspace_.keys(slot).Sweep(hand_.position(), may_hold_one, [&](Entry* entry) {
      ++visited;
      if (!Allows(*entry)) return true;
      const uint64_t rank = entry->ExpiredAt(keyspace_.now()) ? UINT64_MAX : keyspace_.usage().Rank(*entry);
      victims_.push_back({rank, entry, entry->usage(), slot, 0});
      return true;
    }));
  }
  const auto end = victims_.begin() + static_cast<ptrdiff_t>((victims_.size() - 1) / kSampledPerVictim + 1);
  std::ranges::partial_sort(victims_, end, std::greater(), &Candidate::rank);
  victims_.erase(end, victims_.end());
  std::ranges::reverse(victims_);
  for (Candidate& victim : victims_) victim.hash = HashKey(victim.entry->key());
}

bool Evictor::EvictOne() {
  const size_t population = Population();
  if (population == 0) return false;
  while (true) {
    if (victims_.empty()) ChooseVictims(population);
    if (victims_.empty()) return false;
    const Candidate victim = victims_.back();
    victims_.pop_back();
    // Since it was chosen the key may have been used, changed or removed, and its block may hold another key.
    if (!keyspace_.MayDropFrom(victim.slot) || !keyspace_.keys(victim.slot).Contains(victim.hash, victim.entry))
      continue;
    const Entry& entry = *victim.entry;
    if (entry.usage() != victim.usage || !Allows(entry) || HashKey(entry.key()) != victim.hash) continue;

    const bool expired = entry.ExpiredAt(keyspace_.now());
    keyspace_.Drop(victim.slot, victim.entry, victim.hash,
                   expired ? Keyspace::Cause::kExpired : Keyspace::Cause::kEvicted);
    if (!expired) keyspace_.usage().CountEviction(victim.hash, population);
    return true;
  }
}

}  // namespace ringcache
