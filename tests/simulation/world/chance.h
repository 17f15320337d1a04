// The simulation's only source of chance. Its seed decides everything that happens in a run.
#pragma once

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <iterator>

#include "common/base/random.h"

namespace ringcache::simulation {

using Duration = std::chrono::nanoseconds;
using namespace std::chrono_literals;

inline Random& TheRandom() {
  static Random random(0);
  return random;
}

inline uint64_t Below(uint64_t end) { return TheRandom().Below(end); }
inline bool Percent(uint64_t chance) { return Below(100) < chance; }

inline Duration Between(Duration least, Duration most) { return least + Duration(Below((most - least).count() + 1)); }

// A time of up to `most` whose order of magnitude varies too, so that short times are as common as long ones.
inline Duration UpTo(Duration most) { return Between({}, most / (1 << Below(10))); }

template <class Range>
auto& AnyOf(Range& range) {
  return *std::next(std::begin(range), Below(std::size(range)));
}

template <class T>
T OneOf(std::initializer_list<T> choices) {
  return AnyOf(choices);
}

}  // namespace ringcache::simulation
