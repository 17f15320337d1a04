// Files in a server's directory. Failures throw, with the path in the message.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace ringcache {

// Nothing if the file does not exist.
std::optional<std::string> ReadFile(const std::filesystem::path& path);

// After a crash at any point the file holds all of the old contents or all of the new. Only its owner may read it.
void ReplaceFile(const std::filesystem::path& path, std::string_view contents);

// An open file descriptor, closed with its owner.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(other.Release()) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor();

  int get() const { return fd_; }
  int Release();

 private:
  int fd_;
};

// Returns the result of a system call. If that is negative, it throws "cannot ACTION PATH" with errno's text.
size_t CheckFileCall(ssize_t result, std::string_view action, const std::filesystem::path& path);

// With the flags of open(2). A new file is for its owner only.
Descriptor OpenFile(const std::filesystem::path& path, int flags);

// In these three, `path` is for the message. ReadSome returns 0 at the end.
size_t ReadSome(const Descriptor& file, std::span<char> room, const std::filesystem::path& path);
void WriteAll(const Descriptor& file, std::string_view bytes, const std::filesystem::path& path);
void SyncFile(const Descriptor& file, const std::filesystem::path& path);

// Creates `directory` if need be, and keeps other processes of the same `role` out while the result is open.
Descriptor LockDirectory(const std::filesystem::path& directory, std::string_view role);

}  // namespace ringcache
