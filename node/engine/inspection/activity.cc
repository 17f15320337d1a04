#include "node/engine/inspection/activity.h"

#include <algorithm>
#include <functional>
#include <map>

namespace ringcache {

// The Space-Saving algorithm, on sets of eight counters: a new key takes over the lowest counter of its set. So a key
// stays for certain if it has an eighth of the uses in its set.
class Activity::Sketch {
 public:
  UnixMillis began() const { return began_; }

  void Restart(UnixMillis now) {
    began_ = now;
    all_uses_ = 0;
    sets_ = {};
  }

  void Add(SlotId slot, std::string_view key, uint64_t uses, bool is_write) {
    const uint64_t hash = HashKey(key) + slot;
    const size_t set_index = hash % kSets;
    Set& set = sets_[set_index];
    size_t way = std::ranges::find(set.hashes, hash) - set.hashes.begin();
    const bool is_new = way == kWays;
    if (is_new) way = std::ranges::min_element(set.counts) - set.counts.begin();
    HotKeys::Key& known = keys_[set_index][way];
    if (is_new) {
      set.hashes[way] = hash;
      known.name.slot = slot;
      known.name.start.assign(key.substr(0, KeyName::kLongest));
      known.name.size = key.size();
      known.uses = known.writes = 0;
    }
    set.counts[way] += uses;
    known.uses += uses;
    known.writes += is_write ? uses : 0;
    all_uses_ += uses;
  }

  // Returns the uses of all keys.
  uint64_t AddTo(std::map<uint64_t, HotKeys::Key>& by_hash) const {
    for (size_t i = 0; i < kSets * kWays; ++i) {
      if (sets_[i / kWays].counts[i % kWays] == 0) continue;
      const HotKeys::Key& known = keys_[i / kWays][i % kWays];
      HotKeys::Key& sum = by_hash[sets_[i / kWays].hashes[i % kWays]];
      sum = {known.name, sum.uses + known.uses, sum.writes + known.writes};
    }
    return all_uses_;
  }

 private:
  static constexpr size_t kSets = 64;
  static constexpr size_t kWays = 8;

  struct Set {
    std::array<uint64_t, kWays> hashes;
    std::array<uint64_t, kWays> counts;  // including the count of the key that each one replaced
  };

  UnixMillis began_ = 0;
  uint64_t all_uses_ = 0;
  std::array<Set, kSets> sets_{};
  std::array<std::array<HotKeys::Key, kWays>, kSets> keys_;  // only the uses that were sampled of each key itself
};

Activity::Activity(Keyspace& keyspace)
    : keyspace_(keyspace), current_(std::make_unique<Sketch>()), previous_(std::make_unique<Sketch>()) {}

Activity::~Activity() = default;

// The first commands of each second are all taken, so light traffic is counted exactly. Then the stride grows.
void Activity::Sample(const Request& request, SlotId slot) {
  constexpr uint32_t kSamplesPerStride = 128;
  constexpr uint32_t kLongestStride = 64;
  constexpr size_t kWordsPerKeyTaken = 32;

  // This comes first. A sample that opens a second may be the first command after a pause, and stands only for itself.
  FollowClock();
  const uint64_t stands_for = stride_;
  // A script's keys are counted by the commands that it calls.
  if (const Command& command = *request.command; !command.Has(kRunsScripts)) {
    const size_t step = 1 + request.args.size() / kWordsPerKeyTaken;
    size_t passed = random_.Below(step);
    command.keys.ForEach(request.args, [&](std::string_view key, const KeyRun& run) {
      if (passed++ % step != 0) return;
      current_->Add(slot == kManySlots ? KeySlot(key) : slot, key, stands_for * step,
                    command.Has(kWrite) && run.use != KeyUse::kRead);
    });
  }
  if (++samples_this_second_ % kSamplesPerStride == 0) stride_ = std::min(2 * stride_, kLongestStride);
  // The gap is random, since a fixed one would miss some of the keys of a client that cycles through a few.
  SetCountdown(1 + random_.Below(2 * stride_ - 1));
}

void Activity::SetCountdown(uint32_t countdown) {
  counted_down_ = commands() + countdown;
  countdown_ = countdown;
}

void Activity::FollowClock() {
  constexpr UnixMillis kPeriod = 10'000;
  const UnixMillis now = keyspace_.now();
  if (std::exchange(second_, now / 1000) == now / 1000) return;
  stride_ = 1;
  SetCountdown(1);
  samples_this_second_ = 0;
  const UnixMillis age = now - current_->began();
  if (age >= 0 && age < kPeriod) return;
  std::swap(current_, previous_);
  current_->Restart(now);
  if (age < 0 || age >= 2 * kPeriod) previous_->Restart(now);
}

HotKeys Activity::Hottest(size_t count) {
  FollowClock();
  std::map<uint64_t, HotKeys::Key> by_hash;
  HotKeys hottest{.all_uses = current_->AddTo(by_hash) + previous_->AddTo(by_hash),
                  .period = Millis(keyspace_.now() - previous_->began())};
  for (auto& [hash, key] : by_hash) hottest.keys.push_back(std::move(key));
  std::ranges::sort(hottest.keys, std::greater(), &HotKeys::Key::uses);
  hottest.keys.resize(std::min(count, hottest.keys.size()));
  return hottest;
}

}  // namespace ringcache
