// Memory for the Lua VM. A short script allocates a dozen small objects and the collector frees them by the thousand,
// so freed small blocks are kept on free lists, up to a bound. All others go straight back to malloc.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>
#include <cstring>

#include "common/base/text.h"

namespace ringcache::lua {

class BlockCache {
 public:
  BlockCache() = default;
  BlockCache(const BlockCache&) = delete;
  BlockCache& operator=(const BlockCache&) = delete;
  ~BlockCache() {
    for (size_t size = kStep; size <= kMaxSmall; size += kStep) {
      while (free_[ClassOf(size)] != nullptr) std::free(Allocate(size));
    }
  }

  void* Allocate(size_t size) {
    if (size > kMaxSmall) return std::malloc(size);
    const size_t size_class = ClassOf(size);
    void* const block = free_[size_class];
    if (block == nullptr) return std::malloc(size_class * kStep);
    free_[size_class] = Load<void*>(block);
    __builtin_prefetch(free_[size_class]);  // freed a whole collection ago, so not in the cache
    cached_ -= size_class * kStep;
    return block;
  }

  void Free(void* block, size_t size) {
    if (size > kMaxSmall || cached_ >= kMaxCached) return std::free(block);
    const size_t size_class = ClassOf(size);
    Store(block, free_[size_class]);
    free_[size_class] = block;
    cached_ += size_class * kStep;
  }

  void* Resize(void* block, size_t old_size, size_t size) {
    if (std::min(old_size, size) > kMaxSmall) return std::realloc(block, size);
    void* const moved = Allocate(size);
    if (moved == nullptr) return nullptr;
    std::memcpy(moved, block, std::min(old_size, size));
    Free(block, old_size);
    return moved;
  }

 private:
  static constexpr size_t kStep = 16;
  static constexpr size_t kMaxSmall = 256;
  static constexpr size_t kMaxCached = 512 << 10;

  static size_t ClassOf(size_t size) { return (size + kStep - 1) / kStep; }

  std::array<void*, kMaxSmall / kStep + 1> free_{};
  size_t cached_ = 0;
};

}  // namespace ringcache::lua
