// Computes the digest of one key in steps of bounded work. It means nothing if the key changes between steps.
#pragma once

#include <cstdint>

#include "node/store/cell.h"
#include "node/types/operations/digest_sum.h"

namespace ringcache {

class ValueDigest {
 public:
  explicit ValueDigest(const Entry& entry);

  // Returns whether there is more.
  bool Step(Cell& cell);
  uint64_t sum() const { return sum_.sum(); }

 private:
  Type type_;
  DigestSum sum_;
  DigestCursor cursor_;
};

}  // namespace ringcache
