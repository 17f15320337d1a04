// All that the journal asks of the operating system, so that a test can supply a disk that stalls, fails or loses
// power. Every call may block, and a failure throws with the path in its message.
//
// What is written to a file is safe from a power cut once the file is synced. A file's name, and its removal, are safe
// once its directory is.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ringcache {

// An open file. One thread may sync it while another writes to it.
class File {
 public:
  virtual ~File() = default;

  virtual uint64_t Size() const = 0;

  // Returns how many bytes it has read, which is 0 at the end.
  virtual size_t Read(uint64_t offset, std::span<char> room) const = 0;

  // A failure may leave some of the bytes written.
  virtual void Write(uint64_t offset, std::string_view bytes) = 0;

  // Sets free space aside for these bytes, without changing the file's size. Returns false if there is not enough.
  virtual bool Reserve(uint64_t offset, uint64_t size) = 0;

  virtual void Truncate(uint64_t size) = 0;
  virtual void Sync() = 0;
};

// Any thread may use it.
class FileSystem {
 public:
  // Both ways of writing create a file that is missing. kOverwrite empties one that is not.
  enum class Mode : uint8_t { kRead, kWrite, kOverwrite };

  virtual ~FileSystem() = default;

  virtual std::unique_ptr<File> Open(const std::filesystem::path& path, Mode mode) = 0;

  // Of a file or a directory.
  virtual bool Exists(const std::filesystem::path& path) = 0;

  // The names of its files, in any order. None if the directory is missing.
  virtual std::vector<std::string> List(const std::filesystem::path& directory) = 0;

  // Replaces `to` in one step.
  virtual void Rename(const std::filesystem::path& from, const std::filesystem::path& to) = 0;

  // Returns whether there was such a file.
  virtual bool Remove(const std::filesystem::path& path) = 0;

  virtual void CreateDirectories(const std::filesystem::path& directory) = 0;
  virtual void SyncDirectory(const std::filesystem::path& directory) = 0;

  // A text that changes whenever writes that were not synced may have been lost. Empty if that cannot be known.
  virtual std::string BootId() = 0;
};

// The machine's own.
FileSystem& LocalFileSystem();

}  // namespace ringcache
