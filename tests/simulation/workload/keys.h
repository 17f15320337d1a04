// The keys of workloads, and which of them can be checked.
#pragma once

#include <string>
#include <string_view>

#include "tests/simulation/workload/client.h"

namespace ringcache::simulation {

// These differ from run to run, and so do their slots. NewKeys gives up to ten keys, which have no hash tag and differ
// only in their last character.
std::string NewTag();
Words NewKeys(std::string_view prefix, size_t count);

SlotId SlotOf(const Client& client, const std::string& key);

// Whether the key's shard may have lost data. It counts the answer, as does the next.
bool IsExcused(const Client& client, const ExcusedLosses& losses, const std::string& key, Counts& counts);

// Whether any shard may have lost data. It may then have lost its part of a batch, and so the outcome of commands that
// had no key there.
bool IsAtomicityExcused(const ExcusedLosses& losses, Counts& counts);

}  // namespace ringcache::simulation
