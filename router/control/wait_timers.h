// All that a controller remembers between decisions: since when it has been waiting, and for what. Only the timing of
// changes depends on it, so routers do not share it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "common/base/clock.h"
#include "common/cluster/ring.h"

namespace ringcache {

class WaitTimers {
 public:
  enum class For : uint8_t { kLaterMap, kCopies, kHandover, kReplica, kMoveParty, kTarget };

  // The number and the node tell waits of one kind apart.
  struct Wait {
    For kind;
    uint64_t number = 0;
    std::string node;

    bool operator<(const Wait& other) const {
      return std::tie(kind, number, node) < std::tie(other.kind, other.number, other.node);
    }
  };

  // A wait ends with the first decision that does not ask about it.
  void BeginDecision(Millis now) {
    before_ = std::exchange(now_, now);
    earlier_ = std::exchange(waits_, {});
  }

  // Keeps all waits running through a decision that is skipped.
  void KeepWaiting() { waits_.merge(earlier_); }

  bool RanOut(const Wait& wait, Millis limit) { return now_ - Since(wait) >= limit; }

  // Like RanOut, but true only in the first decision after the limit.
  bool JustRanOut(const Wait& wait, Millis limit) { return RanOut(wait, limit) && before_ - Since(wait) < limit; }

  void RecordMoveFrom(ShardId shard) { last_moves_[shard] = now_; }
  bool SawMoveFrom(ShardId shard, Millis within) const {
    const auto last = last_moves_.find(shard);
    return last != last_moves_.end() && now_ - last->second < within;
  }

 private:
  Millis Since(const Wait& wait) {
    const auto earlier = earlier_.find(wait);
    return waits_.try_emplace(wait, earlier != earlier_.end() ? earlier->second : now_).first->second;
  }

  Millis now_{};
  Millis before_{};
  std::map<Wait, Millis> waits_;
  std::map<Wait, Millis> earlier_;
  std::map<ShardId, Millis> last_moves_;
};

}  // namespace ringcache
