// Time. Deadlines of keys are wall-clock milliseconds; intervals use the steady clock.
#pragma once

#include <chrono>
#include <cstdint>

#include "common/base/environment.h"

namespace ringcache {

using UnixMillis = int64_t;
using Millis = std::chrono::milliseconds;
using Micros = std::chrono::microseconds;
using Instant = std::chrono::steady_clock::time_point;

inline Instant SteadyNow() {
  if (Environment::simulated != nullptr) [[unlikely]]
    return Environment::simulated->SteadyTime();
  return std::chrono::steady_clock::now();
}

// The wall clock, behind a seam so that tests can move it.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual int64_t NowMicros() const = 0;
  UnixMillis Now() const { return NowMicros() / 1000; }
};

const Clock& SystemClock();

// A counter that is cheap enough to read once per command.
inline uint64_t Ticks() {
#ifdef __x86_64__
  if (Environment::simulated == nullptr) [[likely]]
    return __builtin_ia32_rdtsc();
#endif
  return SteadyNow().time_since_epoch().count();
}

// These convert by the rate of ticks as measured since the process began.
int64_t TicksToMicros(uint64_t ticks);

// A negative time counts as longer than any.
uint64_t MicrosToTicks(int64_t micros);

}  // namespace ringcache
