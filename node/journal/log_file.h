// The log that is being written. It reserves room ahead, so that a full disk is known before a write is run, and the
// write can be refused. Failures throw. Sync is for any thread, and the rest for one.
#pragma once

#include "node/journal/disk_stalls.h"
#include "node/journal/journal_files.h"

namespace ringcache {

class LogFile {
 public:
  // Goes on with the file, or creates it.
  LogFile(const JournalFiles& files, uint64_t number);

  // What can be appended for certain.
  size_t room() const { return reserved_ > size_ ? reserved_ - size_ : 0; }

  // Returns whether there is that much room.
  bool Reserve(size_t size);

  // The next Reserve asks the system again, whose limits may have changed.
  void ForgetRoom() { reserved_ = 0; }

  JournalFiles::Place end() const { return {number_, size_}; }

  // It restarts `timer` whenever a part is written, so that a long write which makes progress is no stall.
  void Append(std::string_view records, StallTimer& timer);

  // Also records that the log is synced up to `end`, which must have been taken before this call.
  void Sync(JournalFiles::Place end) const;

 private:
  std::filesystem::path path_;
  std::unique_ptr<File> file_;
  std::unique_ptr<File> synced_;
  uint64_t number_;
  uint64_t size_;
  uint64_t reserved_ = 0;
};

}  // namespace ringcache
