// Finds the keys in which a replica differs from its primary, while clients go on writing.
//
// The two are never read at the same instant, so unequal digests prove nothing yet. A slot whose digests differ is cut
// into ever smaller spans, and those that agree are dropped, until single keys are left. Such a key is a difference
// only if neither copy changes it over many further readings, during which the replica has caught up.
#pragma once

#include <functional>
#include <vector>

#include "common/base/clock.h"
#include "proto/inspection.pb.h"

namespace ringcache {

struct CopyComparison {
  static constexpr size_t kMostDifferences = 100;  // at which it stops

  enum class Fault : uint8_t { kMissing, kExtra, kUnequal };  // of the replica's key

  struct Difference {
    v1::KeyName key;
    Fault fault;
  };

  uint64_t keys = 0;  // of the primary
  std::vector<Difference> differences;
  uint64_t restless_keys = 0;   // that were written too often to compare
  bool replica_lagged = false;  // so some keys could not be compared
};

using DigestSource = std::function<v1::DigestReply(const v1::DigestRequest&)>;

// Waits `pause` between readings of the same keys.
CopyComparison CompareCopies(const DigestSource& primary, const DigestSource& replica, Millis pause);

// Calls visit(slot, digest) for each of these slots.
void DigestSlots(const DigestSource& source, const std::vector<uint32_t>& slots,
                 const std::function<void(uint32_t, const v1::DigestReply::Digest&)>& visit);

}  // namespace ringcache
