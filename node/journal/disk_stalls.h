// Tells how long the disk has kept a node waiting. A call to the disk may block the engine's thread itself, so any
// thread may ask.
#pragma once

#include <atomic>

#include "common/base/clock.h"

namespace ringcache {

// Times one operation at a time. One thread may begin it and another end it.
class StallTimer {
 public:
  // Times the block that it is declared in.
  class Scope {
   public:
    explicit Scope(StallTimer& timer) : timer_(timer) { timer.Begin(); }
    Scope(const Scope&) = delete;
    ~Scope() { timer_.End(); }

   private:
    StallTimer& timer_;
  };

  void Begin() { began_.store(SteadyNow(), std::memory_order_relaxed); }
  void End() { began_.store(kIdle, std::memory_order_relaxed); }

  // As long as a node may be silent before it is replaced.
  bool stalled() const {
    constexpr auto kLimit = std::chrono::seconds(2);
    const Instant began = began_.load(std::memory_order_relaxed);
    return began != kIdle && SteadyNow() - began >= kLimit;
  }

 private:
  static constexpr Instant kIdle = Instant::max();

  std::atomic<Instant> began_ = kIdle;
};

struct DiskStalls {
  StallTimer engine;  // the engine's thread waits for the disk
  StallTimer sync;    // a sync of the log was asked for, and has not returned
};

}  // namespace ringcache
