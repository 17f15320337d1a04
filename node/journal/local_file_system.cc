// FileSystem on Linux.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "common/base/files.h"
#include "node/journal/file_system.h"

namespace ringcache {
namespace {

class LocalFile final : public File {
 public:
  LocalFile(std::filesystem::path path, int flags) : path_(std::move(path)), file_(OpenFile(path_, flags)) {}

  uint64_t Size() const override {
    struct stat facts{};
    CheckFileCall(fstat(file_.get(), &facts), "measure", path_);
    return facts.st_size;
  }

  size_t Read(uint64_t offset, std::span<char> room) const override {
    return CheckFileCall(pread(file_.get(), room.data(), room.size(), static_cast<off_t>(offset)), "read", path_);
  }

  void Write(uint64_t offset, std::string_view bytes) override {
    while (!bytes.empty()) {
      const size_t written =
          CheckFileCall(pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)), "write", path_);
      bytes.remove_prefix(written);
      offset += written;
    }
  }

  // On a file system that cannot reserve, it is the write itself that fails.
  bool Reserve(uint64_t offset, uint64_t size) override {
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    if (offset + size > limit.rlim_cur) return false;
    return fallocate(file_.get(), FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset), static_cast<off_t>(size)) == 0 ||
           errno == EOPNOTSUPP;
  }

  void Truncate(uint64_t size) override {
    CheckFileCall(ftruncate(file_.get(), static_cast<off_t>(size)), "truncate", path_);
  }

  void Sync() override { SyncFile(file_, path_); }

 private:
  std::filesystem::path path_;
  Descriptor file_;
};

class LinuxFileSystem final : public FileSystem {
 public:
  std::unique_ptr<File> Open(const std::filesystem::path& path, Mode mode) override {
    const int flags = mode == Mode::kRead ? O_RDONLY : O_WRONLY | O_CREAT | (mode == Mode::kOverwrite ? O_TRUNC : 0);
    return std::make_unique<LocalFile>(path, flags);
  }

  bool Exists(const std::filesystem::path& path) override { return std::filesystem::exists(path); }

  std::vector<std::string> List(const std::filesystem::path& directory) override {
    std::vector<std::string> names;
    if (!Exists(directory)) return names;
    for (const auto& file : std::filesystem::directory_iterator(directory)) names.push_back(file.path().filename());
    return names;
  }

  void Rename(const std::filesystem::path& from, const std::filesystem::path& to) override {
    std::filesystem::rename(from, to);
  }

  bool Remove(const std::filesystem::path& path) override { return std::filesystem::remove(path); }

  void CreateDirectories(const std::filesystem::path& directory) override {
    std::filesystem::create_directories(directory);
  }

  void SyncDirectory(const std::filesystem::path& directory) override {
    SyncFile(OpenFile(directory, O_RDONLY | O_DIRECTORY), directory);
  }

  std::string BootId() override { return ReadFile("/proc/sys/kernel/random/boot_id").value_or(""); }
};

}  // namespace

FileSystem& LocalFileSystem() {
  static LinuxFileSystem file_system;
  return file_system;
}

}  // namespace ringcache
