// Runs each seed in a child process. The code under test has global state, and killed servers are never freed, so only
// a fresh process makes a run depend on its seed alone. A crash or a hang is then a failure of that seed too.
#pragma once

#include <string>

#include "tests/simulation/scenario.h"

namespace ringcache::simulation {

Result RunInChild(const RunOptions& options);

// The seed, its first few failures, and the command that repeats it.
std::string DescribeFailure(const RunOptions& options, const Result& result);

}  // namespace ringcache::simulation
