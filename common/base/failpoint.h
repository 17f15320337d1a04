// Faults on purpose, for tests. RINGCACHE_FAILPOINTS is a list such as "snapshot-renamed=kill,clock-skew=30000".
#pragma once

#include <cstdint>
#include <string_view>

namespace ringcache::failpoint {

// With "kill" or "stop", the process sends itself that signal the first time that it gets here. With "stall", the
// thread waits here while the working directory has a file NAME.stall. Returns whether the value is "fail", for the
// caller to act as if its next step had failed.
bool Reach(std::string_view name);

// 0 unless it is set.
int64_t Number(std::string_view name);

}  // namespace ringcache::failpoint
