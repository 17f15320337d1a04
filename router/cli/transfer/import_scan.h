// What an import learns before it changes anything.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "router/cli/transfer/import_source.h"
#include "router/cli/transfer/resp_connection.h"

namespace ringcache {

// Some keys or libraries that have something in common.
struct Finding {
  uint64_t count = 0;
  std::vector<std::string> examples;

  void Add(std::string_view name);
};
using Findings = std::map<std::string, Finding>;

enum class KeyFate : uint8_t { kImported, kExpired, kUnsupported };
KeyFate FateOf(const rdb::Record& key, UnixMillis now);

struct ImportScan {
  // Reads all of the source. Throws if it is damaged.
  explicit ImportScan(const ImportSource& source);

  // Each returns those that the server has already.
  std::set<std::string> FindExistingLibraries(RespConnection& server) const;
  Finding FindExistingKeys(const ImportSource& source, RespConnection& server) const;

  uint64_t keys = 0;  // that can be imported
  uint64_t expired = 0;
  std::set<uint64_t> databases;
  std::map<std::string, std::string> libraries;  // sources by name
  Findings unsupported;
  Findings losses;  // of keys that are imported
};

}  // namespace ringcache
