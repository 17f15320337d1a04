// CHECK(condition) states an invariant. It stays on in release builds: a process that finds one broken logs where, and
// aborts, since going on could hand a wrong value to a client or a replica. It is never for input from outside.
#pragma once

namespace ringcache {

[[noreturn, gnu::cold]] void FailCheck(const char* condition, const char* file, int line);

}  // namespace ringcache

#define CHECK(condition)                                      \
  (__builtin_expect(static_cast<bool>(condition), 1) ? void() \
                                                     : ::ringcache::FailCheck(#condition, __FILE_NAME__, __LINE__))
