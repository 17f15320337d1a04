// The controller's part in a move.
#include <gtest/gtest.h>

#include <string>

#include "router/control/decide.h"
#include "router/control/map_changes.h"

namespace ringcache {
namespace {

// Three shards, each with one live node that has the shard's number as its id.
class MoveDecisions : public testing::Test {
 protected:
  MoveDecisions() {
    map.epoch = 1;
    for (Shard& shard : map.shards) {
      shard.primary = std::to_string(shard.id);
      shard.term = 1;
      shard.in_sync = {{shard.primary, 1}};
      map.nodes.push_back({.id = shard.primary, .incarnation = 1});
      seen[shard.primary] = {Health::kAlive, {.incarnation = 1, .epoch = 1}};
    }
  }

  void Want(ShardId from, ShardId to) { map.goal[map.SlotsOf(from).front().begin] = to; }

  void DecideOnce() {
    if (auto next = Decide(map, seen, timers, Millis(0)).next) map = *next;
  }

  ClusterMap map = NewCluster({.shards = 3}, "cluster", 1);
  Observations seen;
  WaitTimers timers;
};

TEST_F(MoveDecisions, ASourceMaySealOnlyOnceItHasSaidThatItIsReady) {
  Want(1, 2);
  DecideOnce();
  DecideOnce();
  ASSERT_EQ(map.moves.size(), 1);
  EXPECT_FALSE(map.moves[0].may_seal);
  seen["1"].state.ready_move = map.moves[0].id;
  DecideOnce();
  EXPECT_TRUE(map.moves[0].may_seal);
}

TEST_F(MoveDecisions, TheMoveThatWouldCloseACycleWaitsForAnotherToEnd) {
  Want(1, 2);
  Want(2, 3);
  Want(3, 1);
  DecideOnce();
  ASSERT_EQ(map.moves.size(), 2);
  seen[std::to_string(map.moves[0].from)].state.sealed_move = map.moves[0].id;
  DecideOnce();
  EXPECT_EQ(map.moves.size(), 2);
  EXPECT_EQ(map.PendingMoves().size(), 2);
}

}  // namespace
}  // namespace ringcache
