// Reads the records of a log or snapshot, and can skip over damage. Failures of the system throw.
#pragma once

#include <filesystem>
#include <optional>

#include "node/journal/file_system.h"
#include "node/journal/record.h"

namespace ringcache {

class RecordFile {
 public:
  // Throws if the file is of a newer format.
  RecordFile(FileSystem& file_system, std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  uint64_t size() const { return size_; }

  bool is_format_1() const { return format_1_; }

  // Of the next record.
  uint64_t offset() const { return offset_; }
  bool at_end() const { return offset_ == size_; }

  // Nothing at the end, or where there is no sound record. The record lasts until the next call.
  std::optional<Record> Next();

  // Whether the file ends within the next record, as it does if the process died while it wrote that.
  bool EndsWithinRecord() { return Peek().state() == Record::State::kShort; }

  // Goes on to the next sound record, or to the end.
  void SkipDamage();

 private:
  Record Peek();
  void Fill(size_t size);
  void Skip(size_t size);

  std::filesystem::path path_;
  std::unique_ptr<File> file_;
  uint64_t size_;
  uint64_t offset_ = 0;
  bool format_1_ = false;
  Buffer buffer_;
};

}  // namespace ringcache
