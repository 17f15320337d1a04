// Digests of spans of keys, for `ringcache check`, taken in steps between commands.
#pragma once

#include <optional>
#include <vector>

#include "node/engine/inspection/activity.h"
#include "node/engine/inspection/value_digest.h"

namespace ringcache {

// The keys of a slot from one position in hash order up to another.
struct KeySpan {
  static constexpr uint64_t kEnd = uint64_t{1} << ScanCursor::kPositionBits;

  SlotId slot = 0;
  uint64_t begin = 0;
  uint64_t end = kEnd;
};

struct SpanDigest {
  uint64_t keys = 0;
  uint64_t sum = 0;
  KeyName first;
};

class DigestScan {
 public:
  DigestScan(Keyspace& keyspace, std::vector<KeySpan> spans)
      : keyspace_(keyspace), spans_(std::move(spans)), digests_(spans_.size()) {}

  // Returns whether there is more.
  bool Step();
  const std::vector<SpanDigest>& digests() const { return digests_; }

 private:
  void ScanSome(KeySpan& span, SpanDigest& digest);

  Keyspace& keyspace_;
  std::vector<KeySpan> spans_;  // what is left of each
  std::vector<SpanDigest> digests_;
  size_t current_ = 0;
  std::vector<std::pair<std::string, ValueDigest>> big_keys_;  // that the last scan found
};

}  // namespace ringcache
