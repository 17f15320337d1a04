// A queue of bytes in small blocks. Unlike one Buffer, it takes little more memory than it holds, and frees it as it
// drains. The blocks count towards maxmemory.
#pragma once

#include <cstddef>
#include <deque>
#include <string_view>

#include "common/base/buffer.h"

namespace ringcache {

class ByteQueue {
 public:
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  void Append(std::string_view bytes);

  // Empties `other`, without copying its bytes.
  void Splice(ByteQueue& other);

  // Appends the first block to `out`, and drops it. The queue must not be empty.
  void PopBlock(Buffer& out);

 private:
  std::deque<Buffer> blocks_;
  size_t size_ = 0;
};

}  // namespace ringcache
