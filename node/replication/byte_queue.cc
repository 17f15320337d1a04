#include "node/replication/byte_queue.h"

#include <utility>

#include "common/base/check.h"

namespace ringcache {

void ByteQueue::Append(std::string_view bytes) {
  constexpr size_t kBlockBytes = 128 << 10;
  size_ += bytes.size();
  while (!bytes.empty()) {
    if (blocks_.empty() || blocks_.back().room() == 0) blocks_.emplace_back().Reserve(kBlockBytes);
    const std::string_view piece = bytes.substr(0, blocks_.back().room());
    blocks_.back().Append(piece);
    bytes.remove_prefix(piece.size());
  }
}

void ByteQueue::Splice(ByteQueue& other) {
  for (Buffer& block : other.blocks_) blocks_.push_back(std::move(block));
  other.blocks_.clear();
  size_ += std::exchange(other.size_, 0);
}

void ByteQueue::PopBlock(Buffer& out) {
  CHECK(!empty());
  out.Append(blocks_.front().view());
  size_ -= blocks_.front().size();
  blocks_.pop_front();
}

}  // namespace ringcache
