// Workloads whose keys have no hash tags, so that their commands span slots and shards. Each has few keys, which makes
// its clients conflict.
#pragma once

#include <memory>

#include "tests/simulation/workload/workload.h"

namespace ringcache::simulation {

// Transactions that append to and read several keys, checked for strict serializability.
std::unique_ptr<Workload> MakeTransactionWorkload();

// Consumers that pop from several lists at once, while items are moved between those lists.
std::unique_ptr<Workload> MakeSharedQueueWorkload();

// Each of these keeps an invariant over its keys, which every read of them all must show.
std::unique_ptr<Workload> MakeEqualValuesWorkload();  // MSET, MSETNX and DEL of all keys
std::unique_ptr<Workload> MakeTransferWorkload();     // accounts that are changed under WATCH
std::unique_ptr<Workload> MakeListMoveWorkload();     // LMOVE and its relatives
std::unique_ptr<Workload> MakeSetMoveWorkload();      // SMOVE, and set algebra
std::unique_ptr<Workload> MakeRenameWorkload();       // one value that is renamed again and again

}  // namespace ringcache::simulation
