// The files of a journal, in DIR/journal. Snapshot N holds the keys as they were at the start of log N. The newest
// snapshot and the logs from its number on are the data, and the others are about to be removed. Failures throw.
#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "node/journal/file_system.h"

namespace ringcache {

class JournalFiles {
 public:
  enum class Kind : uint8_t { kLog, kSnapshot, kDraft };  // a draft is a snapshot that is not finished

  // Each log and snapshot opens with this. Format 2 has more kinds of effects than format 1, which is still read.
  static constexpr std::string_view kMagic = "ringcache 00002\n";
  static constexpr std::string_view kFormat1Magic = "ringcache 00001\n";

  // What the keys of all the files have in common.
  struct Origin {
    bool standalone = false;
    uint64_t hash_seed = 0;
  };

  // A place in the logs. They are ordered by the log's number first.
  struct Place {
    uint64_t log = 0;
    uint64_t offset = 0;

    auto operator<=>(const Place&) const = default;
  };

  // For how long the log is known to have every write that the node acknowledged.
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

  // The file "synced" holds a place up to which the logs are safe from a power cut. It is overwritten after each sync
  // and is not synced itself, so it may lag, but it is never ahead. There is none in a journal of format 1.
  std::optional<Place> ReadSynced() const;
  std::unique_ptr<File> OpenSynced() const;
  static void WriteSynced(File& file, Place place);

  // Syncs all logs, and durably records the end of that one, even if it is before the last place. It makes a new file,
  // so it comes before OpenSynced.
  void ResetSynced(uint64_t newest_log) const;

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
