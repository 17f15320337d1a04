// The map in one local file, for a cluster with one router. The directory's lock makes this process the only writer.
#pragma once

#include <filesystem>
#include <mutex>

#include "common/base/files.h"
#include "router/control/map_store.h"

namespace ringcache {

class FileMapStore final : public MapStore {
 public:
  explicit FileMapStore(const std::filesystem::path& directory);

  MapPointer Load() override { return Latest(); }
  bool CompareAndSwap(const MapPointer& next) override;
  std::set<std::string> Heartbeat(const std::string& router_id) override;
  std::string fault() const override;

 private:
  void Write(const ClusterMap& map);
  void set_fault(std::string fault);

  Descriptor lock_;
  std::filesystem::path path_;
  std::mutex writing_;
  mutable std::mutex fault_mutex_;
  std::string fault_;  // of the latest write
};

}  // namespace ringcache
