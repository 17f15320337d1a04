#include "common/base/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace ringcache {

size_t CheckFileCall(ssize_t result, std::string_view action, const std::filesystem::path& path) {
  if (result >= 0) return result;
  throw std::system_error(errno, std::generic_category(), fmt::format("cannot {} {}", action, path.string()));
}

Descriptor OpenFile(const std::filesystem::path& path, int flags) {
  return Descriptor(static_cast<int>(CheckFileCall(open(path.c_str(), flags | O_CLOEXEC, 0600), "open", path)));
}

size_t ReadSome(const Descriptor& file, std::span<char> room, const std::filesystem::path& path) {
  return CheckFileCall(read(file.get(), room.data(), room.size()), "read", path);
}

void WriteAll(const Descriptor& file, std::string_view bytes, const std::filesystem::path& path) {
  while (!bytes.empty())
    bytes.remove_prefix(CheckFileCall(write(file.get(), bytes.data(), bytes.size()), "write", path));
}

void SyncFile(const Descriptor& file, const std::filesystem::path& path) {
  CheckFileCall(fdatasync(file.get()), "sync", path);
}

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

int Descriptor::Release() { return std::exchange(fd_, -1); }

std::optional<std::string> ReadFile(const std::filesystem::path& path) {
  if (!std::filesystem::exists(path)) return std::nullopt;
  const Descriptor file = OpenFile(path, O_RDONLY);
  std::string contents;
  char chunk[4096];
  while (const size_t size = ReadSome(file, chunk, path)) contents.append(chunk, size);
  return contents;
}

void ReplaceFile(const std::filesystem::path& path, std::string_view contents) {
  const std::filesystem::path draft = path.string() + ".new";
  const Descriptor file = OpenFile(draft, O_WRONLY | O_CREAT | O_TRUNC);
  WriteAll(file, contents, draft);
  SyncFile(file, draft);
  std::filesystem::rename(draft, path);
  SyncFile(OpenFile(path.parent_path(), O_RDONLY | O_DIRECTORY), path.parent_path());
}

Descriptor LockDirectory(const std::filesystem::path& directory, std::string_view role) {
  std::filesystem::create_directories(directory);
  const std::filesystem::path path = directory / fmt::format("{}.lock", role);
  Descriptor file = OpenFile(path, O_RDWR | O_CREAT);
  const int result = flock(file.get(), LOCK_EX | LOCK_NB);
  if (result != 0 && errno == EWOULDBLOCK) {
    throw std::runtime_error(fmt::format("another {} is using {}; give each its own --dir", role, directory.string()));
  }
  CheckFileCall(result, "lock", path);
  return file;
}

}  // namespace ringcache
