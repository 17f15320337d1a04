// The patches of a list. They say by index what LINSERT and LREM did, so that replay need not search for it again.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "common/base/buffer.h"

namespace ringcache {

Buffer ListInsertionPatch(size_t index, std::string_view item);

class ListRemovalPatch {
 public:
  // An index at which the item is removed. They come all rising or all falling, and skip no copy of the item.
  void Add(size_t index);

  Buffer Finish(std::string_view item);

 private:
  // Copies that lie so close together that one pass over them is cheaper than finding each by its index.
  struct Stretch {
    size_t first;
    size_t count;
  };

  std::vector<Stretch> stretches_;
  size_t last_added_ = 0;
};

}  // namespace ringcache
