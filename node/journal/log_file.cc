#include "node/journal/log_file.h"

#include <stdexcept>

#include "common/base/failpoint.h"

namespace ringcache {

LogFile::LogFile(const JournalFiles& files, uint64_t number)
    : path_(files.PathOf(JournalFiles::Kind::kLog, number)),
      file_(files.file_system().Open(path_, FileSystem::Mode::kWrite)),
      synced_(files.OpenSynced()),
      number_(number),
      size_(file_->Size()) {
  if (size_ != 0) return;
  file_->Write(0, JournalFiles::kMagic);
  size_ = JournalFiles::kMagic.size();
}

bool LogFile::Reserve(size_t size) {
  constexpr size_t kAhead = 2 << 20;
  if (room() >= size) return true;
  for (const size_t wanted : {size + kAhead, size}) {
    if (!file_->Reserve(size_, wanted)) continue;
    reserved_ = size_ + wanted;
    return true;
  }
  return false;
}

void LogFile::Append(std::string_view records, StallTimer& timer) {
  constexpr size_t kPart = 4 << 20;
  if (failpoint::Reach("log-write")) throw std::runtime_error("cannot write " + path_.string());
  for (size_t done = 0; done < records.size(); done += kPart) {
    if (done != 0) timer.Begin();
    file_->Write(size_ + done, records.substr(done, kPart));
  }
  size_ += records.size();
}

void LogFile::Sync(JournalFiles::Place end) const {
  if (failpoint::Reach("log-sync")) throw std::runtime_error("cannot sync " + path_.string());
  file_->Sync();
  JournalFiles::WriteSynced(*synced_, end);
}

}  // namespace ringcache
