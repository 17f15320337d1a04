// The files of a journal, in DIR/journal. Snapshot N holds the keys as they were at the start of log N. The newest
// snapshot and the logs from its number on are the data, and the others are about to be removed. Failures throw.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include "node/journal/file_system.h"

namespace ringcache {

class JournalFiles {
 public:
  enum class Kind : uint8_t { kLog, kSnapshot, kDraft };  // a draft is a snapshot that is not finished

  // Each log and snapshot opens with this.
  static constexpr std::string_view kMagic = "ringcache 00001\n";

  // What the keys of all the files have in common.
  struct Origin {
    bool standalone = false;
    uint64_t hash_seed = 0;
  };

  // What says whether the log has all that the node acknowledged.
  enum class Whole : uint8_t { kNo, kUntilReboot, kSynced };

  explicit JournalFiles(const std::filesystem::path& node_directory, FileSystem& file_system = LocalFileSystem())
      : file_system_(&file_system), directory_(node_directory / "journal") {}

  FileSystem& file_system() const { return *file_system_; }
  const std::filesystem::path& directory() const { return directory_; }
  std::filesystem::path PathOf(Kind kind, uint64_t number) const;

  // Their numbers, ascending.
  std::vector<uint64_t> List(Kind kind) const;

  // With its magic written.
  std::unique_ptr<File> Create(Kind kind, uint64_t number) const;

  void RemoveBefore(uint64_t number) const;
  void SyncDirectory() const;

  // Nothing if there is no journal.
  std::optional<Origin> ReadOrigin() const;
  void WriteOrigin(const Origin& origin) const;

  bool IsWhole() const;
  void SetWhole(Whole whole) const;

 private:
  // Nothing if the file is missing.
  std::optional<std::string> ReadText(std::string_view name) const;

  // After a crash at any point, the file holds all of the old text or all of the new.
  void ReplaceText(std::string_view name, std::string_view text) const;

  FileSystem* file_system_;
  std::filesystem::path directory_;
};

}  // namespace ringcache
