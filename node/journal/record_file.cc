#include "node/journal/record_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "node/journal/journal_files.h"

namespace ringcache {

RecordFile::RecordFile(FileSystem& file_system, std::filesystem::path path)
    : path_(std::move(path)), file_(file_system.Open(path_, FileSystem::Mode::kRead)), size_(file_->Size()) {
  constexpr std::string_view kMagic = JournalFiles::kMagic;
  Fill(kMagic.size());
  const std::string_view magic = buffer_.view().substr(0, kMagic.size());
  format_1_ = magic == JournalFiles::kFormat1Magic;
  if (magic == kMagic || format_1_) {
    Skip(magic.size());
  } else if (magic.size() == kMagic.size() && magic.starts_with("ringcache 0") && magic.ends_with('\n') &&
             magic.find_first_not_of("0123456789", kMagic.find('0')) == magic.size() - 1) {
    throw std::runtime_error(fmt::format("{} is from a newer version than this", path_.string()));
  }
}

void RecordFile::Fill(size_t size) {
  constexpr size_t kReadSize = 1 << 20;
  if (size > size_ - offset_) size = size_ - offset_;
  while (buffer_.size() < size) {
    const size_t wanted = std::max(size - buffer_.size(), kReadSize);
    char* const room = buffer_.Reserve(wanted);
    const size_t got = file_->Read(offset_ + buffer_.size(), {room, wanted});
    if (got == 0) throw std::runtime_error(fmt::format("{} has shrunk while it was read", path_.string()));
    buffer_.Commit(room + got);
  }
}

void RecordFile::Skip(size_t size) {
  buffer_.Consume(size);
  offset_ += size;
}

Record RecordFile::Peek() {
  Fill(Record::kHeaderSize);
  const Record record(buffer_.view());
  if (record.state() != Record::State::kShort || record.size() > size_ - offset_) return record;
  Fill(record.size());
  return Record(buffer_.view());
}

std::optional<Record> RecordFile::Next() {
  const Record record = Peek();
  if (record.state() != Record::State::kWhole) return std::nullopt;
  Skip(record.size());
  return record;
}

// A record with a sound header is skipped whole, since a client's value may itself look like a record.
void RecordFile::SkipDamage() {
  while (!at_end()) {
    const Record record = Peek();
    if (record.state() == Record::State::kWhole) return;
    if (record.state() != Record::State::kShort) {
      Skip(record.state() == Record::State::kBadBody ? record.size() : 1);
    } else {
      offset_ = size_;
    }
  }
}

}  // namespace ringcache
