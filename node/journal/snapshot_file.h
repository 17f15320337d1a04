// Writes one snapshot: compressed, as a draft until it is whole and synced. Every call blocks, and a failure throws.
#pragma once

#include "node/journal/journal_files.h"
#include "node/journal/record.h"

namespace ringcache {

class SnapshotFile {
 public:
  SnapshotFile(JournalFiles files, uint64_t number, LogPosition position);

  // Removes the draft, unless Finish has renamed it.
  ~SnapshotFile();

  void Add(std::string_view effects);

  // Renames the draft to a snapshot, and removes the files that it replaces.
  void Finish();

 private:
  void Write();

  JournalFiles files_;
  uint64_t number_;
  LogPosition position_;
  std::filesystem::path draft_;
  std::unique_ptr<File> file_;
  uint64_t size_ = JournalFiles::kMagic.size();
  Buffer record_;
  size_t unsynced_ = 0;
};

// Decompresses the body of a kCompressedPart into `effects`, replacing its contents, and returns a view of them.
std::string_view Decompress(std::string_view body, Buffer& effects);

}  // namespace ringcache
