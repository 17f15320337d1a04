// Reads a journal back at the start of a node, and mends one that is damaged.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/cluster/log_position.h"
#include "node/journal/journal_files.h"

namespace ringcache {

struct Recovered {
  LogPosition position;
  uint64_t log = 1;             // the number of the one to go on with
  uint64_t log_bytes = 0;       // since the snapshot
  uint64_t snapshot_bytes = 0;  // before compression
  bool whole = false;           // it has every write that the node acknowledged
};

// Passes all effects to `apply`, in order. Damage after the last sync is a torn tail: the logs are trimmed there, even
// if sound records follow, since a power cut loses pages in any order. It throws on any other damage.
Recovered Recover(const JournalFiles& files, const std::function<void(std::string_view)>& apply);

struct Repair {
  std::string loss;  // in words, for the operator
  std::function<void()> carry_out;
};

// What it takes for Recover to succeed, in order. It changes nothing.
std::vector<Repair> PlanRepairs(const JournalFiles& files);

}  // namespace ringcache
