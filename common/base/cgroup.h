// Finds the memory limit that Linux's control groups, of either version, put on this process.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace ringcache {

// The smallest limit on the process's group or on any group above it. /proc and the mount points are looked up under
// `root`. Version 1 reports "no limit" as a huge number, which is returned like any other.
std::optional<uint64_t> CgroupMemoryLimit(const std::filesystem::path& root);

}  // namespace ringcache
