// A node's --dir as the place of its journal: opening it at the start, and --repair.
#pragma once

#include <filesystem>

#include "node/replication/commit_pipeline.h"

namespace ringcache {

// The directory must be locked. Failures throw.
class Storage {
 public:
  Storage(CommitPipeline& pipeline, JournalFiles files, Persistence persistence);

  // Loads the journal and takes its hash seed, if there is one.
  void Load();

  // Before the first key. Without a journal, it takes this seed and begins one. Returns false if that differs from
  // the journal's.
  bool Begin(uint64_t hash_seed);

 private:
  CommitPipeline& pipeline_;
  JournalFiles files_;
  Persistence persistence_;
  std::optional<uint64_t> hash_seed_;
};

// Says what it would drop, and does so if `confirmed` or if the user agrees. Returns the exit status.
int RunRepair(const std::filesystem::path& directory, bool confirmed);

}  // namespace ringcache
