// The questions that one event loop has put to the nodes, and the sums of their answers.
//
// A poll waits for the primaries for as long as their links last, and only their stats count. Other nodes are asked
// only so that they are up to date when they take over, and the poll waits just briefly for them.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>

#include "common/link/stats.h"
#include "router/routing/links.h"

namespace ringcache {

class Polls {
 public:
  Polls(EventLoop& loop, const Links& links) : links_(links), timer_(loop) {}

  // As Backend::Poll.
  void Ask(link::Poll::Question question, std::function<void(const Stats&)> done);

  // Returns false if that node was asked nothing.
  bool OnAnswer(const Peer& peer, std::string_view stats);
  void OnLost(const Peer& peer);

 private:
  struct Poll {
    Stats stats;
    size_t unanswered = 1;
    std::function<void(const Stats&)> done;
  };

  struct Question {
    std::shared_ptr<Poll> poll;  // null once the poll has stopped waiting for this answer
    ShardId shard;               // kNoShard if the node was no primary
    Instant asked;
  };

  static void CountAnswer(Poll& poll);
  void CountUnreachable(Poll& poll, ShardId shard) const;
  void PassOverLaggards();

  const Links& links_;
  std::map<uint32_t, std::deque<Question>> questions_;  // by the peer's index, in the order asked
  Timer timer_;
  bool timer_runs_ = false;
};

}  // namespace ringcache
