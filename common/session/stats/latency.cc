#include "common/session/stats/latency.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <utility>

namespace ringcache {
namespace {

constexpr Micros kSamplePeriod(250);
constexpr int64_t kLongestStride = 1024;

// Returns the index in Latency::kKinds.
size_t LatencyKindOf(const Command& command) {
  if (command.Has(kRunsScripts)) return command.id == CommandId::kExec ? 3 : 2;
  return command.Has(kWrite) ? 1 : command.Has(kRead) ? 0 : 4;
}

}  // namespace

bool Latency::Choose(const Command& command, Sample& sample, Instant now) {
  if (!sample.open) sample = {.began = now, .open = true};
  sample.weights[LatencyKindOf(command)] += stride_;
  const auto gap = std::max(now - std::exchange(last_chosen_, now), Instant::duration(1));
  const int64_t wanted = std::min({int64_t{stride_} * kSamplePeriod / gap, 2 * int64_t{stride_}, kLongestStride});
  thread_local std::minstd_rand dice;
  // The stride is random, so that the samples do not line up with a repeating pattern in a pipeline.
  countdown_ = stride_ =
      static_cast<uint32_t>(std::max<int64_t>(1, wanted - static_cast<int64_t>(dice() % (wanted / 4 + 1))));
  return now - sample.began < kSamplePeriod;
}

void Latency::End(Sample& sample, Instant now) {
  const double micros = std::chrono::duration<double, std::micro>(now - sample.began).count();
  const size_t bucket = std::ranges::count_if(kBoundMicros, [&](int bound) { return bound < micros; });
  for (size_t kind = 0; kind < kKinds.size(); ++kind) {
    histograms_[kind].counts[bucket] += sample.weights[kind];
    histograms_[kind].micros += micros * sample.weights[kind];
  }
  sample.open = false;
}

void Latency::Report(Stats& stats) const {
  for (size_t kind = 0; kind < kKinds.size(); ++kind) {
    const auto& [counts, micros] = histograms_[kind];
    stats.Add(SumName(kKinds[kind]), static_cast<int64_t>(micros));
    for (size_t bucket = 0; bucket < kBuckets; ++bucket) {
      if (counts[bucket] != 0) stats.Add(CountName(kKinds[kind], bucket), counts[bucket]);
    }
  }
}

std::string Latency::CountName(std::string_view kind, size_t bucket) {
  return fmt::format("latency:{}:{}", kind, bucket);
}

std::string Latency::SumName(std::string_view kind) { return fmt::format("latency_micros:{}", kind); }

}  // namespace ringcache
