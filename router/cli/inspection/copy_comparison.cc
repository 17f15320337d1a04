#include "router/cli/inspection/copy_comparison.h"

#include <algorithm>
#include <span>
#include <stdexcept>
#include <thread>

#include "common/cluster/slot.h"

namespace ringcache {
namespace {

constexpr uint64_t kWholeSlot = uint64_t{1} << ScanCursor::kPositionBits;
constexpr size_t kSpansPerRequest = 4096;
constexpr uint64_t kSpanParts = 16;

// A lock that comes and goes looks the same in two readings half of the time, on each copy.
constexpr int kSteadyReadings = 16;
constexpr int kMostChanges = 8;
constexpr int kMostLaggingReadings = 200;

struct Suspect {
  uint32_t slot;
  uint64_t begin = 0;
  uint64_t end = kWholeSlot;

  // From its last reading, once it is down to one key.
  bool was_read = false;
  uint64_t primary_sum = 0;
  uint64_t replica_sum = 0;
  uint64_t primary_sequence = 0;

  int steady_readings = 0;
  int lagging_readings = 0;
  int changes = 0;
};

v1::DigestReply ReadDigests(const DigestSource& source, std::span<const Suspect> suspects) {
  v1::DigestRequest request;
  for (const Suspect& suspect : suspects) {
    v1::DigestRequest::Span& span = *request.add_spans();
    span.set_slot(suspect.slot);
    span.set_begin(suspect.begin);
    span.set_end(suspect.end);
  }
  v1::DigestReply reply = source(request);
  if (reply.digests_size() != request.spans_size()) throw std::runtime_error("a node's digests make no sense");
  return reply;
}

class Comparer {
 public:
  CopyComparison Run(const DigestSource& primary, const DigestSource& replica, Millis pause) {
    for (uint32_t slot = 0; slot < kSlotCount; ++slot) suspects_.push_back({slot});
    // Going depth first bounds the number of open suspects, however much the copies differ.
    while (!suspects_.empty() && result_.differences.size() < CopyComparison::kMostDifferences) {
      const auto first = suspects_.end() - static_cast<ptrdiff_t>(std::min(suspects_.size(), kSpansPerRequest));
      const std::vector<Suspect> batch(first, suspects_.end());
      suspects_.erase(first, suspects_.end());
      if (std::ranges::any_of(batch, &Suspect::was_read)) std::this_thread::sleep_for(pause);
      primary_ = ReadDigests(primary, batch);
      replica_ = ReadDigests(replica, batch);
      for (int i = 0; i < primary_.digests_size(); ++i) Judge(batch[i], primary_.digests(i), replica_.digests(i));
    }
    result_.differences.resize(std::min(result_.differences.size(), CopyComparison::kMostDifferences));
    return std::move(result_);
  }

 private:
  using Digest = v1::DigestReply::Digest;

  void Judge(Suspect suspect, const Digest& ours, const Digest& theirs) {
    const uint64_t width = suspect.end - suspect.begin;
    if (width == kWholeSlot && !suspect.was_read) result_.keys += ours.keys();
    if (ours.keys() == theirs.keys() && ours.sum() == theirs.sum()) return;
    const bool two_names = ours.has_only() && theirs.has_only() && ours.only().start() != theirs.only().start();
    if ((ours.keys() > 1 || theirs.keys() > 1 || two_names) && width >= kSpanParts) {
      for (uint64_t begin = suspect.begin; begin < suspect.end; begin += width / kSpanParts)
        suspects_.push_back({suspect.slot, begin, begin + width / kSpanParts});
      return;
    }
    if (suspect.was_read) CountReading(suspect, ours, theirs);
    if (suspect.steady_readings >= kSteadyReadings) {
      using Fault = CopyComparison::Fault;
      const Fault fault = theirs.keys() == 0 ? Fault::kMissing : ours.keys() == 0 ? Fault::kExtra : Fault::kUnequal;
      result_.differences.push_back({ours.has_only() ? ours.only() : theirs.only(), fault});
      result_.differences.back().key.set_slot(suspect.slot);
    } else if (suspect.changes == kMostChanges) {
      ++result_.restless_keys;
    } else if (suspect.lagging_readings == kMostLaggingReadings) {
      result_.replica_lagged = true;
    } else {
      // The replica need only have what the primary had when it first showed this digest.
      if (!suspect.was_read || suspect.primary_sum != ours.sum()) suspect.primary_sequence = primary_.last_sequence();
      suspect.was_read = true;
      suspect.primary_sum = ours.sum();
      suspect.replica_sum = theirs.sum();
      suspects_.push_back(suspect);
    }
  }

  void CountReading(Suspect& suspect, const Digest& ours, const Digest& theirs) const {
    if (ours.sum() != suspect.primary_sum || theirs.sum() != suspect.replica_sum) {
      ++suspect.changes;
      suspect.steady_readings = 0;
    } else if (replica_.first_sequence() < suspect.primary_sequence) {
      ++suspect.lagging_readings;
    } else {
      ++suspect.steady_readings;
      // A replica that falls behind again may hold a value that the primary has already overwritten.
      suspect.primary_sequence = primary_.last_sequence();
    }
  }

  std::vector<Suspect> suspects_;
  v1::DigestReply primary_;
  v1::DigestReply replica_;
  CopyComparison result_;
};

}  // namespace

CopyComparison CompareCopies(const DigestSource& primary, const DigestSource& replica, Millis pause) {
  return Comparer().Run(primary, replica, pause);
}

void DigestSlots(const DigestSource& source, const std::vector<uint32_t>& slots,
                 const std::function<void(uint32_t, const v1::DigestReply::Digest&)>& visit) {
  for (size_t first = 0; first < slots.size(); first += kSpansPerRequest) {
    std::vector<Suspect> batch;
    for (size_t i = first; i < std::min(first + kSpansPerRequest, slots.size()); ++i) batch.push_back({slots[i]});
    const v1::DigestReply reply = ReadDigests(source, batch);
    for (int i = 0; i < reply.digests_size(); ++i) visit(batch[i].slot, reply.digests(i));
  }
}

}  // namespace ringcache
