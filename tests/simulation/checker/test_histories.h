// What the checkers' tests share.
#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "tests/simulation/checker/history.h"

namespace ringcache::simulation {

// An operation that takes one unit of time, on a connection of its own.
inline Operation At(int time, std::vector<Step> steps, Outcome outcome = Outcome::kDone) {
  const std::chrono::seconds began(2 * time);
  static uint64_t connections = 0;
  return {{++connections, began, began + std::chrono::seconds(1), outcome}, std::move(steps)};
}

inline std::vector<std::string_view> Kinds(const std::vector<Violation>& violations) {
  std::vector<std::string_view> kinds;
  kinds.reserve(violations.size());
  for (const Violation& violation : violations) kinds.push_back(violation.kind);
  return kinds;
}

}  // namespace ringcache::simulation
