#include "common/base/check.h"

#include <cstdlib>

#include "common/base/log.h"

namespace ringcache {

void FailCheck(const char* condition, const char* file, int line) {
  log::Error("a bug in ringcache: {} does not hold at {}:{}", condition, file, line);
  std::abort();
}

}  // namespace ringcache
