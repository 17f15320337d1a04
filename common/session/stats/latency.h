// Histograms of how long one event loop's clients wait for their replies.
//
// Reading the clock is a large part of the cost of a quick command. So every command is timed only while the rate is
// low. Under load one is timed about every 250 microseconds, and is weighted by the number that were skipped.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/clock.h"
#include "common/commands/command.h"
#include "common/link/stats.h"

namespace ringcache {

class Latency {
 public:
  static constexpr std::array<std::string_view, 5> kKinds = {"read", "write", "script", "transaction", "other"};
  static constexpr std::array<int, 18> kBoundMicros = {10,      25,      50,      100,       250,       500,
                                                       1000,    2500,    5000,    10'000,    25'000,    50'000,
                                                       100'000, 250'000, 500'000, 1'000'000, 2'500'000, 5'000'000};
  static constexpr size_t kBuckets = kBoundMicros.size() + 1;

  // A measurement in progress. A client has at most one, and commands that are chosen while it is open share its time.
  struct Sample {
    Instant began;
    std::array<uint32_t, kKinds.size()> weights{};
    uint32_t ticket = 0;  // it ends when this reply has been written
    bool open = false;
  };

  // Call for each command. If it returns true, call Choose next.
  bool Due() { return --countdown_ == 0; }

  // Just before the command runs. Returns whether the sample should wait for its reply.
  bool Choose(const Command& command, Sample& sample, Instant now);
  void PassOver() { countdown_ = stride_; }
  void End(Sample& sample, Instant now);

  // Call once a second, so that a lone command after a burst does not get the burst's weight.
  void ResetStride() { countdown_ = stride_ = 1; }

  // The stats are each bucket's own count, and a sum in microseconds.
  void Report(Stats& stats) const;
  static std::string CountName(std::string_view kind, size_t bucket);
  static std::string SumName(std::string_view kind);

 private:
  struct Histogram {
    std::array<uint64_t, kBuckets> counts{};
    double micros = 0;
  };

  uint32_t countdown_ = 1;
  uint32_t stride_ = 1;
  Instant last_chosen_;
  std::array<Histogram, kKinds.size()> histograms_;
};

}  // namespace ringcache
