#include "common/base/cgroup.h"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/text.h"

namespace ringcache {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kNoLimit = UINT64_MAX;

// A mount shows one group and those below it. In a container that is usually the container's own group.
struct Mount {
  bool version2 = false;
  fs::path group;
  fs::path directory;
};

bool ListsMemory(std::string_view names) { return std::ranges::count(Split(names, ','), "memory") != 0; }

// mountinfo writes spaces, tabs, newlines and backslashes as a backslash and three octal digits.
std::string Unescape(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    int byte = static_cast<unsigned char>(text[i]);
    if (byte == '\\' && i + 3 < text.size()) {
      std::from_chars(text.data() + i + 1, text.data() + i + 4, byte, 8);
      i += 3;
    }
    plain += static_cast<char>(byte);
  }
  return plain;
}

// A line is "ID PARENT DEVICE ROOT MOUNT-POINT OPTIONS [TAG...] - TYPE SOURCE FILESYSTEM-OPTIONS".
std::vector<Mount> MemoryMounts(const fs::path& root) {
  std::vector<Mount> mounts;
  std::ifstream file(root / "proc/self/mountinfo");
  for (std::string line; std::getline(file, line);) {
    const std::vector<std::string> fields = Split(line, ' ');
    const auto dash = std::ranges::find(fields, "-");
    if (dash - fields.begin() < 6 || fields.end() - dash < 3) continue;
    const bool version2 = dash[1] == "cgroup2";
    if (version2 || (dash[1] == "cgroup" && ListsMemory(fields.back())))
      mounts.push_back({version2, Unescape(fields[3]), root / fs::path(Unescape(fields[4])).relative_path()});
  }
  return mounts;
}

uint64_t LimitIn(const fs::path& directory, bool version2) {
  uint64_t limit = 0;
  // Version 2 writes "max" for no limit.
  if (!(std::ifstream(directory / (version2 ? "memory.max" : "memory.limit_in_bytes")) >> limit)) limit = kNoLimit;
  if (version2) return limit;

  // Version 1 also reports the limits of the groups above, which the mount may hide.
  std::ifstream statistics(directory / "memory.stat");
  uint64_t value = 0;
  for (std::string name; statistics >> name >> value;) {
    if (name == "hierarchical_memory_limit") limit = std::min(limit, value);
  }
  return limit;
}

uint64_t LimitOf(const fs::path& group, const Mount& mount) {
  const fs::path below = group.lexically_relative(mount.group);
  if (below.empty() || *below.begin() == "..") return kNoLimit;  // the mount does not show this group
  fs::path directory = mount.directory;
  uint64_t limit = LimitIn(directory, mount.version2);
  for (const fs::path& name : below) {
    directory /= name;
    limit = std::min(limit, LimitIn(directory, mount.version2));
  }
  return limit;
}

}  // namespace

std::optional<uint64_t> CgroupMemoryLimit(const fs::path& root) {
  const std::vector<Mount> mounts = MemoryMounts(root);
  uint64_t limit = kNoLimit;
  // A line is "ID:CONTROLLERS:PATH", and the path may have colons of its own. Version 2 lists no controllers.
  std::ifstream file(root / "proc/self/cgroup");
  for (std::string id, controllers, group;
       std::getline(file, id, ':') && std::getline(file, controllers, ':') && std::getline(file, group);) {
    for (const Mount& mount : mounts) {
      if (mount.version2 ? controllers.empty() : ListsMemory(controllers))
        limit = std::min(limit, LimitOf(group, mount));
    }
  }
  return limit == kNoLimit ? std::nullopt : std::optional(limit);
}

}  // namespace ringcache
