// Checks that operations on several lists are strictly serializable: that they can be put in one order which explains
// every reply, and in which an operation follows all those that were answered before it was sent.
//
// The lists only grow and no value is written twice, so a list's final contents give the order of its appends and the
// place of each read. That gives a graph of what must precede what, and the order exists unless the graph has a cycle.
#pragma once

#include <vector>

#include "tests/simulation/checker/checker.h"

namespace ringcache::simulation {

// Finds all that CheckAppends does, and one cycle at most. An operation with an unknown outcome may take effect at any
// time after it was sent, and what it read is not known.
std::vector<Violation> CheckStrictSerializability(const History& history, const Lists& lists);

}  // namespace ringcache::simulation
