// Tells which names have been seen before, in a few dozen bytes for each however long they are. Their hashes are wide
// enough that no two collide by chance.
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <boost/unordered/unordered_flat_set.hpp>
#include <cstdint>
#include <string_view>
#include <utility>

namespace ringcache {

class DistinctNames {
 public:
  // Returns whether the name is new in its scope.
  bool Add(std::string_view name, uint64_t scope = 0) {
    const XXH128_hash_t hash = XXH3_128bits(name.data(), name.size());
    return seen_.emplace(hash.low64 + scope, hash.high64).second;
  }

  // Emptying takes time in proportion to the capacity, so a large table is not kept.
  void Clear() {
    constexpr size_t kMostKept = 512;
    if (seen_.size() > kMostKept) seen_ = Hashes();
    if (!seen_.empty()) seen_.clear();
  }

 private:
  using Hashes = boost::unordered_flat_set<std::pair<uint64_t, uint64_t>>;

  Hashes seen_;
};

}  // namespace ringcache
