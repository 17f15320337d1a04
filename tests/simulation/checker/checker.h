// Pure checks of a history against the lists as they were in the end.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/simulation/checker/history.h"

namespace ringcache::simulation {

// By key. Steps on other keys are not checked.
using Lists = std::map<std::string, std::vector<std::string>>;

// For lists that only grow: each must be linearizable, and keep the order of each connection. An operation's appends
// must be all there or all absent. A list's final contents give every step its place, so no search is needed.
std::vector<Violation> CheckAppends(const History& history, const Lists& lists);

// For lists that are also popped: every acknowledged item is popped once or still there. Each pop with an unknown
// outcome excuses one missing item.
std::vector<Violation> CheckQueues(const History& history, const Lists& lists);

// For the same lists: no pop finds nothing while some item is there from before its request until after its reply.
std::vector<Violation> CheckEmptyPops(const History& history, const Lists& lists);

// For attempts that each took the same lock for `lifetime`, and that succeeded: no two may have held it together.
std::vector<Violation> CheckLock(std::vector<Attempt> grants, std::chrono::nanoseconds lifetime);

}  // namespace ringcache::simulation
