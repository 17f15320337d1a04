#include "node/engine/inspection/value_digest.h"

#include <utility>

#include "node/types/operations/type_operations.h"

namespace ringcache {

ValueDigest::ValueDigest(const Entry& entry) : type_(entry.type()), sum_(HashKey(entry.key())) {
  sum_.AddNumber(DigestSum::Within(~sum_.root(), entry.deadline()),
                 static_cast<uint64_t>(type_) * 2 + (entry.is_protected() ? 1 : 0));
}

bool ValueDigest::Step(Cell& cell) {
  if (!cell.exists() || cell.entry().type() != type_) return false;
  DigestCursor next = cursor_;
  const bool more_rows = OperationsOf(type_).DigestSome(cell, next, sum_);
  if (sum_.NextWindow()) return true;
  cursor_ = std::move(next);
  return more_rows;
}

}  // namespace ringcache
