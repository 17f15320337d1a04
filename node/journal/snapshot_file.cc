#include "node/journal/snapshot_file.h"

#include <lz4.h>

#include "common/base/failpoint.h"
#include "common/base/log.h"
#include "node/journal/effect.h"

namespace ringcache {

SnapshotFile::SnapshotFile(JournalFiles files, uint64_t number, LogPosition position)
    : files_(std::move(files)),
      number_(number),
      position_(position),
      draft_(files_.PathOf(JournalFiles::Kind::kDraft, number)),
      file_(files_.Create(JournalFiles::Kind::kDraft, number)) {
  failpoint::Reach("snapshot-begun");
  AppendRecord(record_, RecordKind::kSnapshotBegin, position_);
  Write();
}

SnapshotFile::~SnapshotFile() {
  try {
    files_.file_system().Remove(draft_);
  } catch (const std::exception& error) {
    // The next snapshot, or the next start, tries again.
    log::Warning("{}", error.what());
  }
}

// Syncing as it goes keeps the log's own syncs from queueing behind all of it.
void SnapshotFile::Write() {
  constexpr size_t kMostUnsynced = 16 << 20;
  file_->Write(size_, record_.view());
  size_ += record_.size();
  unsynced_ += record_.size();
  record_.Clear();
  if (unsynced_ < kMostUnsynced) return;
  file_->Sync();
  unsynced_ = 0;
}

void SnapshotFile::Add(std::string_view effects) {
  if (effects.size() > LZ4_MAX_INPUT_SIZE) throw std::runtime_error("a key and its value are too large to compress");
  const auto size = static_cast<int32_t>(effects.size());
  const int bound = LZ4_compressBound(size);
  char* const at = record_.Reserve(Record::kHeaderSize + sizeof(size) + bound);
  char* const body = at + Record::kHeaderSize;
  Store(body, size);
  const size_t body_size = sizeof(size) + LZ4_compress_default(effects.data(), body + sizeof(size), size, bound);
  WriteRecordHeader(at, RecordKind::kCompressedPart, position_, body_size);
  record_.Commit(body + body_size);
  Write();
}

void SnapshotFile::Finish() {
  AppendRecord(record_, RecordKind::kSnapshotEnd, position_);
  Write();
  file_->Sync();
  failpoint::Reach("snapshot-written");
  files_.file_system().Rename(draft_, files_.PathOf(JournalFiles::Kind::kSnapshot, number_));
  files_.SyncDirectory();
  failpoint::Reach("snapshot-renamed");
  files_.RemoveBefore(number_);
  failpoint::Reach("snapshot-pruned");
}

std::string_view Decompress(std::string_view body, Buffer& effects) {
  constexpr size_t kBestRatio = 256;
  FieldReader fields(body);
  const auto size = fields.Fixed<int32_t>();
  if (size < 0 || static_cast<size_t>(size) > kBestRatio * body.size()) FieldReader::Fail();
  effects.Clear();
  char* const at = effects.Reserve(size);
  if (LZ4_decompress_safe(fields.rest().data(), at, static_cast<int>(fields.rest().size()), size) != size)
    FieldReader::Fail();
  effects.Commit(at + size);
  return effects.view();
}

}  // namespace ringcache
