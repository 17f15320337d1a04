// A machine's file system, in memory. Its calls block the simulated thread, and it can stall, fail, fill up and lose
// power. It outlives the processes that use it.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "node/journal/file_system.h"
#include "tests/simulation/world/scheduler.h"

namespace ringcache::simulation {

class SimulatedDisk final : public FileSystem {
 public:
  // How many faults of each kind are under way.
  struct Faults {
    int stalled_writes = 0;
    int stalled_syncs = 0;
    int failing_writes = 0;
    int failing_syncs = 0;
    int full = 0;
  };

  Faults faults;

  // Whether calls may throw just now.
  bool failing() const { return faults.failing_writes + faults.failing_syncs + faults.full != 0; }

  // How many calls have thrown because of a fault.
  uint64_t failures() const { return failures_; }

  // Each file keeps what was synced and some prefix of the rest, perhaps followed by zeros. Bytes that were overwritten
  // may go back to what was synced. Each directory goes back to one of the states that it has had since it was synced.
  void LosePower();

  // Loses every file.
  void Erase() { directories_.clear(); }

  std::unique_ptr<File> Open(const std::filesystem::path& path, Mode mode) override;
  bool Exists(const std::filesystem::path& path) override;
  std::vector<std::string> List(const std::filesystem::path& directory) override;
  void Rename(const std::filesystem::path& from, const std::filesystem::path& to) override;
  bool Remove(const std::filesystem::path& path) override;
  void CreateDirectories(const std::filesystem::path& directory) override;
  void SyncDirectory(const std::filesystem::path& directory) override;
  std::string BootId() override { return std::to_string(boot_); }

 private:
  class OpenFile;

  struct Contents {
    std::string bytes;
    size_t synced = 0;
    size_t reserved = 0;
    std::optional<std::string> before_overwrite;  // the synced bytes, if some have been overwritten since
  };

  using Names = std::map<std::string, std::shared_ptr<Contents>>;

  // By the number of the change that made each: first the state that is synced, and last the present one.
  using Directory = std::map<uint64_t, Names>;

  const Names& NamesIn(const std::filesystem::path& directory);

  // Returns the directory's next state, to be edited.
  Names& Change(const std::filesystem::path& directory);

  // These take the operation's time, and then throw if it fails.
  void BeginWrite();
  void BeginSync();
  [[noreturn]] void Fail(const char* reason);

  std::map<std::string, Directory> directories_;
  uint64_t changes_ = 0;
  uint64_t failures_ = 0;
  uint64_t boot_ = 1;
};

}  // namespace ringcache::simulation
