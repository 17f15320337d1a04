#include "router/control/file_map_store.h"

#include <fmt/core.h>

#include <stdexcept>

#include "common/rpc/map_text.h"

namespace ringcache {

FileMapStore::FileMapStore(const std::filesystem::path& directory)
    : lock_(LockDirectory(directory, "router")), path_(directory / "cluster-map.json") {
  const auto text = ReadFile(path_);
  if (!text) return;
  try {
    Announce(std::make_shared<const ClusterMap>(MapFromText(*text)));
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("cannot use {}: {}", path_.string(), error.what()));
  }
}

bool FileMapStore::CompareAndSwap(const MapPointer& next) {
  const std::lock_guard lock(writing_);
  const MapPointer stored = Latest();
  if (next->epoch != (stored ? stored->epoch : 0) + 1) return false;
  Write(*next);
  Announce(next);
  return true;
}

// The change that failed may never be tried again, so this is how the store finds out that the disk is mended.
std::set<std::string> FileMapStore::Heartbeat(const std::string& router_id) {
  if (!fault().empty()) {
    const std::lock_guard lock(writing_);
    if (const MapPointer stored = Latest()) Write(*stored);
  }
  return {router_id};
}

void FileMapStore::Write(const ClusterMap& map) {
  try {
    ReplaceFile(path_, MapToText(map));
  } catch (const std::runtime_error& error) {
    set_fault(error.what());
    throw;
  }
  set_fault({});
}

std::string FileMapStore::fault() const {
  const std::lock_guard lock(fault_mutex_);
  return fault_;
}

void FileMapStore::set_fault(std::string fault) {
  const std::lock_guard lock(fault_mutex_);
  fault_ = std::move(fault);
}

}  // namespace ringcache
