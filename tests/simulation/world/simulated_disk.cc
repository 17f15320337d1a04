#include "tests/simulation/world/simulated_disk.h"

#include <algorithm>
#include <exception>
#include <stdexcept>
#include <utility>

namespace ringcache::simulation {
namespace {

// A thread cannot be suspended while it handles an exception, so there the operation takes no time.
void TakeTime(Duration time, const int& stalls) {
  if (std::current_exception() != nullptr) return;
  if (time != Duration()) Sleep(time);
  while (stalls != 0) Sleep(20ms);
}

}  // namespace

class SimulatedDisk::OpenFile final : public File {
 public:
  OpenFile(SimulatedDisk& disk, std::shared_ptr<Contents> contents) : disk_(disk), file_(std::move(contents)) {}

  uint64_t Size() const override { return file_->bytes.size(); }

  size_t Read(uint64_t offset, std::span<char> room) const override {
    return file_->bytes.copy(room.data(), room.size(), std::min(offset, Size()));
  }

  // Now and then it writes in two steps, so that a failure or a kill can leave a part of the bytes.
  void Write(uint64_t offset, std::string_view bytes) override {
    const size_t first = Percent(disk_.failing() ? 50 : 5) ? Below(bytes.size()) : 0;
    if (first != 0) Put(offset, bytes.substr(0, first));
    disk_.BeginWrite();
    Put(offset + first, bytes.substr(first));
  }

  bool Reserve(uint64_t offset, uint64_t size) override {
    if (disk_.faults.full != 0) return offset + size <= file_->reserved;
    file_->reserved = std::max(file_->reserved, offset + size);
    return true;
  }

  void Truncate(uint64_t size) override {
    disk_.BeginWrite();
    file_->bytes.resize(size);
    file_->synced = std::min(file_->synced, size);
  }

  void Sync() override {
    const size_t written = Size();
    disk_.BeginSync();
    file_->before_overwrite.reset();
    file_->synced = std::clamp(written, file_->synced, Size());
  }

 private:
  void Put(uint64_t offset, std::string_view bytes) {
    const size_t end = offset + bytes.size();
    if (disk_.faults.full != 0 && end > std::max(file_->reserved, Size()))
      disk_.Fail("cannot write: No space left on device");
    if (offset < file_->synced && !file_->before_overwrite)
      file_->before_overwrite = file_->bytes.substr(0, file_->synced);
    file_->bytes.resize(std::max(end, Size()));
    file_->bytes.replace(offset, bytes.size(), bytes);
  }

  SimulatedDisk& disk_;
  std::shared_ptr<Contents> file_;
};

void SimulatedDisk::LosePower() {
  ++boot_;
  for (auto& [path, states] : directories_) {
    states = Directory{AnyOf(states)};
    for (const auto& [name, file] : states.begin()->second) {
      const size_t written = file->bytes.size();
      file->bytes.resize(file->synced + (Percent(30) ? 0 : Below(written - file->synced + 1)));
      if (const auto old = std::exchange(file->before_overwrite, {})) {
        const size_t reverted = Percent(50) ? file->synced : Below(file->synced);
        file->bytes.replace(0, std::min(reverted, old->size()), *old, 0, reverted);
      }
      if (Percent(20)) file->bytes.resize(written);
      file->synced = file->bytes.size();
    }
  }
}

std::unique_ptr<File> SimulatedDisk::Open(const std::filesystem::path& path, Mode mode) {
  if (mode != Mode::kRead) BeginWrite();
  if (!Exists(path)) {
    if (mode == Mode::kRead) throw std::runtime_error("cannot open " + path.string());
    Change(path.parent_path())[path.filename()] = std::make_shared<Contents>();
  }
  const std::shared_ptr<Contents> file = NamesIn(path.parent_path()).at(path.filename());
  if (mode == Mode::kOverwrite) *file = {};
  return std::make_unique<OpenFile>(*this, file);
}

bool SimulatedDisk::Exists(const std::filesystem::path& path) {
  return directories_.contains(path) || NamesIn(path.parent_path()).contains(path.filename());
}

std::vector<std::string> SimulatedDisk::List(const std::filesystem::path& directory) {
  std::vector<std::string> names;
  for (const auto& [name, file] : NamesIn(directory)) names.push_back(name);
  return names;
}

void SimulatedDisk::Rename(const std::filesystem::path& from, const std::filesystem::path& to) {
  BeginWrite();
  if (!Exists(from) || from.parent_path() != to.parent_path())
    throw std::runtime_error("cannot rename " + from.string());
  Names& names = Change(from.parent_path());
  names[to.filename()] = names.extract(from.filename()).mapped();
}

bool SimulatedDisk::Remove(const std::filesystem::path& path) {
  if (!Exists(path)) return false;
  BeginWrite();
  return Change(path.parent_path()).erase(path.filename()) != 0;
}

void SimulatedDisk::CreateDirectories(const std::filesystem::path& directory) {
  BeginWrite();
  directories_.try_emplace(directory, Directory{{0, {}}});
}

void SimulatedDisk::SyncDirectory(const std::filesystem::path& directory) {
  const uint64_t last_change = changes_;
  BeginSync();
  const auto found = directories_.find(directory);
  if (found == directories_.end()) return;
  Directory& states = found->second;
  while (states.size() > 1 && std::next(states.begin())->first <= last_change) states.erase(states.begin());
}

const SimulatedDisk::Names& SimulatedDisk::NamesIn(const std::filesystem::path& directory) {
  static const Names kNone;
  const auto found = directories_.find(directory);
  return found != directories_.end() ? found->second.rbegin()->second : kNone;
}

SimulatedDisk::Names& SimulatedDisk::Change(const std::filesystem::path& directory) {
  if (!directories_.contains(directory)) throw std::runtime_error("there is no directory " + directory.string());
  const Names& present = NamesIn(directory);
  return directories_[directory][++changes_] = present;
}

void SimulatedDisk::Fail(const char* reason) {
  ++failures_;
  throw std::runtime_error(reason);
}

void SimulatedDisk::BeginWrite() {
  TakeTime(Percent(25) ? UpTo(500us) : Duration(), faults.stalled_writes);
  if (faults.failing_writes != 0) Fail("cannot write: Input/output error");
}

void SimulatedDisk::BeginSync() {
  TakeTime(100us + UpTo(10ms), faults.stalled_syncs);
  if (faults.failing_syncs != 0) Fail("cannot sync: Input/output error");
}

}  // namespace ringcache::simulation
