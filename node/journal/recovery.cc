#include "node/journal/recovery.h"

#include <fmt/core.h>

#include <stdexcept>

#include "common/base/log.h"
#include "node/journal/record_file.h"
#include "node/journal/snapshot_file.h"

namespace ringcache {
namespace {

using FileKind = JournalFiles::Kind;
using ApplyEffects = std::function<void(std::string_view)>;

struct Damage {
  std::filesystem::path path;
  uint64_t offset;
  uint64_t end;  // of the bytes that are lost
  bool to_the_end;
};

// Where a record that stands for the lost bytes would begin.
uint64_t StartOfGap(uint64_t offset) { return offset == 0 ? JournalFiles::kMagic.size() : offset; }

// Stray bytes that are too few for such a record take the next one with them.
void SkipGap(RecordFile& file) {
  const uint64_t start = StartOfGap(file.offset());
  file.SkipDamage();
  while (!file.at_end() && file.offset() != start && file.offset() < start + Record::kHeaderSize) {
    file.Next();
    file.SkipDamage();
  }
}

// One pass over the files, which stops at the first damage in a log.
class Reading {
 public:
  Reading(const JournalFiles& files, ApplyEffects apply) : files_(files), apply_(std::move(apply)) {
    if (const auto numbers = files.List(FileKind::kSnapshot); !numbers.empty()) snapshot = numbers.back();
    logs = files.List(FileKind::kLog);
    std::erase_if(logs, [&](uint64_t number) { return number < snapshot; });
    found.log = logs.empty() ? std::max<uint64_t>(snapshot, 1) : logs.back();
  }

  // Calls `damaged` for each stretch that cannot be read.
  void ReadSnapshot(const std::function<void(const Damage&)>& damaged) {
    if (snapshot == 0) return;
    RecordFile file(files_.file_system(), files_.PathOf(FileKind::kSnapshot, snapshot));
    Buffer effects;
    while (true) {
      const uint64_t offset = file.offset();
      const auto record = file.Next();
      if (!record) {
        SkipGap(file);
        damaged({file.path(), offset, file.offset(), file.at_end()});
        if (file.at_end()) return;
        continue;
      }
      found.position = record->position();
      if (record->kind() == RecordKind::kSnapshotEnd) return;
      if (record->kind() != RecordKind::kCompressedPart) continue;
      Guarded(file, offset, [&] { apply_(Decompress(record->body(), effects)); });
      found.snapshot_bytes += effects.size();
    }
  }

  void ReadLogs() {
    for (const uint64_t number : logs) {
      RecordFile file(files_.file_system(), files_.PathOf(FileKind::kLog, number));
      ReadLog(file);
    }
  }

  uint64_t snapshot = 0;
  std::vector<uint64_t> logs;
  Recovered found;
  std::vector<Damage> unread;  // the logs from the first damage on
  uint64_t records_unread = 0;

 private:
  template <class Step>
  static void Guarded(const RecordFile& file, uint64_t offset, Step step) {
    try {
      step();
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(fmt::format("{} at offset {}: {}", file.path().string(), offset, error.what()));
    }
  }

  void ReadLog(RecordFile& file) {
    uint64_t offset = file.offset();
    for (; unread.empty(); offset = file.offset()) {
      const auto record = file.Next();
      if (!record) break;
      // A record out of turn means that a file, or the end of one, is missing.
      if (record->position().sequence != found.position.sequence + 1 && record->kind() != RecordKind::kGap) {
        ++records_unread;
        break;
      }
      Guarded(file, offset, [&] { apply_(record->body()); });
      found.position = record->position();
      found.log_bytes += record->size();
    }
    if (offset == file.size()) return;
    unread.push_back({file.path(), offset, file.size(), true});
    for (file.SkipDamage(); !file.at_end(); file.SkipDamage()) records_unread += file.Next() ? 1 : 0;
  }

  const JournalFiles& files_;
  ApplyEffects apply_;
};

void CutLog(const JournalFiles& files, const Damage& damage) {
  const auto file = files.file_system().Open(damage.path, FileSystem::Mode::kWrite);
  file->Truncate(damage.offset);
  if (damage.offset == 0) file->Write(0, JournalFiles::kMagic);
  file->Sync();
}

// Puts a record in the place of a snapshot's damaged bytes, so that the rest can be read.
void Bridge(const JournalFiles& files, const Damage& damage, LogPosition position) {
  const uint64_t offset = StartOfGap(damage.offset);
  Buffer bytes;
  if (damage.to_the_end) {
    AppendRecord(bytes, RecordKind::kSnapshotEnd, position);
  } else if (damage.end >= offset + Record::kHeaderSize) {
    AppendRecord(bytes, RecordKind::kGap, position, std::string(damage.end - offset - Record::kHeaderSize, '\0'));
  }
  const auto file = files.file_system().Open(damage.path, FileSystem::Mode::kWrite);
  file->Write(offset, bytes.view());
  if (damage.offset == 0) file->Write(0, JournalFiles::kMagic);
  file->Sync();
}

// The keys are no longer those of any point in the shard's history, so their position must match no other copy's.
void LeaveHistory(const JournalFiles& files, const Recovered& found) {
  const uint64_t number = found.log + 1;
  Buffer record;
  AppendRecord(record, RecordKind::kGap, {found.position.term, 0});
  const auto file = files.Create(FileKind::kLog, number);
  file->Write(JournalFiles::kMagic.size(), record.view());
  file->Sync();
  files.SyncDirectory();
}

[[noreturn]] void RefuseToStart(const JournalFiles& files, const Damage& damage) {
  throw std::runtime_error(
      fmt::format("{} is damaged at offset {}; `ringcache-node --repair --dir {}` says what can be kept",
                  damage.path.string(), damage.offset, files.directory().parent_path().string()));
}

}  // namespace

Recovered Recover(const JournalFiles& files, const ApplyEffects& apply) {
  Reading reading(files, apply);
  reading.ReadSnapshot([&](const Damage& damage) { RefuseToStart(files, damage); });
  reading.ReadLogs();
  if (reading.records_unread != 0) RefuseToStart(files, reading.unread.front());
  for (const Damage& torn : reading.unread) {
    log::Warning("trimmed a torn tail of {} bytes from {} at offset {}", torn.end - torn.offset, torn.path.string(),
                 torn.offset);
    CutLog(files, torn);
  }
  for (const uint64_t draft : files.List(FileKind::kDraft))
    files.file_system().Remove(files.PathOf(FileKind::kDraft, draft));
  files.RemoveBefore(reading.snapshot);
  reading.found.whole = files.IsWhole() && (reading.snapshot != 0 || !reading.logs.empty());
  return reading.found;
}

std::vector<Repair> PlanRepairs(const JournalFiles& files) {
  Reading reading(files, [](std::string_view) {});
  std::vector<Damage> in_snapshot;
  reading.ReadSnapshot([&](const Damage& damage) { in_snapshot.push_back(damage); });
  const LogPosition snapshot_position = reading.found.position;
  reading.ReadLogs();
  if (in_snapshot.empty() && reading.records_unread == 0) return {};

  std::vector<Repair> repairs{{{}, [files] { files.SetWhole(JournalFiles::Whole::kNo); }}};
  repairs.reserve(in_snapshot.size() + reading.unread.size() + 2);
  for (const Damage& damage : in_snapshot) {
    repairs.push_back({fmt::format("{} of {} from offset {}. The keys in them are lost, and later writes to those keys "
                                   "apply to what is left",
                                   damage.to_the_end ? "the rest" : fmt::format("{} bytes", damage.end - damage.offset),
                                   damage.path.string(), damage.offset),
                       [=] { Bridge(files, damage, snapshot_position); }});
  }
  for (const Damage& damage : reading.unread) {
    repairs.push_back({fmt::format("the last {} bytes of {}, from offset {}. The writes in them are lost",
                                   damage.end - damage.offset, damage.path.string(), damage.offset),
                       [=] { CutLog(files, damage); }});
  }
  if (!in_snapshot.empty()) repairs.push_back({{}, [files, found = reading.found] { LeaveHistory(files, found); }});
  return repairs;
}

}  // namespace ringcache
