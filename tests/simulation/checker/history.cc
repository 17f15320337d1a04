#include "tests/simulation/checker/history.h"

#include <fmt/core.h>

namespace ringcache::simulation {

std::string Describe(const Attempt& attempt, const Step& step) {
  constexpr std::string_view kKinds[] = {"append", "read", "pop"};
  constexpr std::string_view kOutcomes[] = {"done", "refused", "unknown"};
  const std::chrono::duration<double> began = attempt.began;
  const std::chrono::duration<double> ended = attempt.ended;
  return fmt::format("[{} of '{:.12}' on {} by connection {}, from {:.6f} to {:.6f}, {}]",
                     kKinds[static_cast<size_t>(step.kind)], step.value, step.key, attempt.connection, began.count(),
                     ended.count(), kOutcomes[static_cast<size_t>(attempt.outcome)]);
}

}  // namespace ringcache::simulation
