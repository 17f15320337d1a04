// Which clients have read which keys, for CLIENT TRACKING. As in Redis it goes by the key's name, whatever the
// database. A change tells the key's readers once and forgets them.
//
// Memory is bounded by telling readers of random keys that those have changed. A client that has gone stays listed
// until then, and the next to get its number may be told of a key that it never read, which is harmless.
#pragma once

#include <vector>

#include "node/engine/blocking/key_map.h"
#include "node/engine/dispatch/outbox.h"

namespace ringcache {

class Tracker {
 public:
  explicit Tracker(Outbox& outbox) : outbox_(outbox) {}

  size_t size() const { return keys_.size(); }
  void SetLimits(size_t keys, size_t bytes);

  void Remember(std::string_view key, const ClientKey& reader);
  void Forget(Origin& origin);

  void OnChange(std::string_view key, uint64_t hash, const ClientKey& writer) {
    if (keys_.empty()) return;
    if (auto* const node = keys_.Find(0, key, hash)) Invalidate(*node, writer);
  }
  void InvalidateAll();

  // One step of getting under a lowered limit, or of freeing after InvalidateAll. Returns whether there is more.
  bool ShrinkSome();

 private:
  // An origin is named by a number that is never used again, so that forgetting it need not walk the keys.
  using Reader = std::pair<uint32_t, uint32_t>;                  // origin, client
  using Readers = std::vector<Reader, heap::Allocator<Reader>>;  // sorted
  using Node = KeyMap<Readers>::Node;

  static size_t BytesOf(const Node& node) {
    return sizeof(node) + node.key.size() + node.value.capacity() * sizeof(Reader);
  }
  bool over_limit() const { return keys_.size() > max_keys_ || bytes_ > max_bytes_; }
  void Invalidate(Node& node, const ClientKey& writer);

  Outbox& outbox_;
  KeyMap<Readers> keys_;
  std::vector<KeyMap<Readers>> discarded_;
  std::vector<std::pair<Origin*, uint32_t>> origins_;
  uint32_t next_origin_ = 0;
  size_t bytes_ = 0;
  size_t max_keys_ = SIZE_MAX;
  size_t max_bytes_ = SIZE_MAX;
  Random random_{1};
};

}  // namespace ringcache
