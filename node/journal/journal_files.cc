#include "node/journal/journal_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <sstream>
#include <stdexcept>

namespace ringcache {
namespace {

constexpr std::string_view kExtensions[] = {".log", ".snapshot", ".draft"};
constexpr int kOriginFormat = 1;
constexpr std::string_view kSyncedMark = "synced\n";

}  // namespace

std::filesystem::path JournalFiles::PathOf(Kind kind, uint64_t number) const {
  return directory_ / fmt::format("{:08}{}", number, kExtensions[static_cast<size_t>(kind)]);
}

std::vector<uint64_t> JournalFiles::List(Kind kind) const {
  std::vector<uint64_t> numbers;
  for (const std::string& name : file_system_->List(directory_)) {
    uint64_t number = 0;
    std::from_chars(name.data(), name.data() + name.size(), number);
    if (directory_ / name == PathOf(kind, number)) numbers.push_back(number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

std::unique_ptr<File> JournalFiles::Create(Kind kind, uint64_t number) const {
  auto file = file_system_->Open(PathOf(kind, number), FileSystem::Mode::kOverwrite);
  file->Write(0, kMagic);
  return file;
}

// Logs go first and the newest of them first, so that what a crash leaves of them is still some past state.
void JournalFiles::RemoveBefore(uint64_t number) const {
  for (const Kind kind : {Kind::kDraft, Kind::kLog, Kind::kSnapshot}) {
    std::vector<uint64_t> numbers = List(kind);
    std::ranges::reverse(numbers);
    for (const uint64_t old : numbers) {
      if (old < number) file_system_->Remove(PathOf(kind, old));
    }
  }
}

void JournalFiles::SyncDirectory() const { file_system_->SyncDirectory(directory_); }

std::optional<std::string> JournalFiles::ReadText(std::string_view name) const {
  if (!file_system_->Exists(directory_ / name)) return std::nullopt;
  const auto file = file_system_->Open(directory_ / name, FileSystem::Mode::kRead);
  std::string text;
  char chunk[256];
  while (const size_t size = file->Read(text.size(), chunk)) text.append(chunk, size);
  return text;
}

void JournalFiles::ReplaceText(std::string_view name, std::string_view text) const {
  const std::filesystem::path draft = directory_ / fmt::format("{}.new", name);
  const auto file = file_system_->Open(draft, FileSystem::Mode::kOverwrite);
  file->Write(0, text);
  file->Sync();
  file_system_->Rename(draft, directory_ / name);
  SyncDirectory();
}

std::optional<JournalFiles::Origin> JournalFiles::ReadOrigin() const {
  const std::filesystem::path path = directory_ / "origin";
  const auto text = ReadText("origin");
  if (!text && List(Kind::kLog).empty() && List(Kind::kSnapshot).empty()) return std::nullopt;
  std::istringstream words(text.value_or(""));
  std::string name;
  int format = 0;
  Origin origin;
  words >> name >> format >> name >> origin.standalone >> name >> origin.hash_seed;
  if (!words || format != kOriginFormat)
    throw std::runtime_error(fmt::format("{} is missing, damaged, or from a newer version than this", path.string()));
  return origin;
}

void JournalFiles::WriteOrigin(const Origin& origin) const {
  file_system_->CreateDirectories(directory_);
  ReplaceText("origin",
              fmt::format("format {}\nstandalone {:d}\nseed {}\n", kOriginFormat, origin.standalone, origin.hash_seed));
  file_system_->SyncDirectory(directory_.parent_path());
}

// What was written and not synced outlives a process, but not the kernel that holds it.
bool JournalFiles::IsWhole() const {
  const auto mark = ReadText("whole");
  return mark && !mark->empty() && (mark == kSyncedMark || mark == file_system_->BootId());
}

void JournalFiles::SetWhole(Whole whole) const {
  if (whole != Whole::kNo) return ReplaceText("whole", whole == Whole::kSynced ? kSyncedMark : file_system_->BootId());
  if (file_system_->Remove(directory_ / "whole")) SyncDirectory();
}

}  // namespace ringcache
