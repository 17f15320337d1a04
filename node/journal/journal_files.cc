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

// Always of one length, so that it can be overwritten in place. It is there twice, so that damage shows.
std::string SyncedText(JournalFiles::Place place) {
  const std::string line = fmt::format("{:020} {:020}\n", place.log, place.offset);
  return line + line;
}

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

// Logs are removed before snapshots, newest first, so that a crash in between leaves a consistent older state.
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

// A power cut may damage this file too, which then vouches for nothing.
std::optional<JournalFiles::Place> JournalFiles::ReadSynced() const {
  const auto text = ReadText("synced");
  if (!text) return std::nullopt;
  Place place;
  std::istringstream(*text) >> place.log >> place.offset;
  return text == SyncedText(place) ? place : Place();
}

std::unique_ptr<File> JournalFiles::OpenSynced() const {
  return file_system_->Open(directory_ / "synced", FileSystem::Mode::kWrite);
}

void JournalFiles::WriteSynced(File& file, Place place) { file.Write(0, SyncedText(place)); }

void JournalFiles::ResetSynced(uint64_t newest_log) const {
  Place end{newest_log, 0};
  for (const uint64_t number : List(Kind::kLog)) {
    const auto file = file_system_->Open(PathOf(Kind::kLog, number), FileSystem::Mode::kWrite);
    file->Sync();
    if (number == newest_log) end.offset = file->Size();
  }
  ReplaceText("synced", SyncedText(end));
}

// Writes that were not synced survive the death of the process, but not a reboot.
bool JournalFiles::IsWhole() const {
  const auto mark = ReadText("whole");
  return mark && !mark->empty() && (mark == kSyncedMark || mark == file_system_->BootId());
}

void JournalFiles::SetWhole(Whole whole) const {
  if (whole != Whole::kNo) return ReplaceText("whole", whole == Whole::kSynced ? kSyncedMark : file_system_->BootId());
  if (file_system_->Remove(directory_ / "whole")) SyncDirectory();
}

}  // namespace ringcache
