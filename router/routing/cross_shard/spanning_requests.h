// One client's requests that span slots, and their order among its others.
//
// Most are jobs. MGET, EXISTS and TOUCH are first scattered as checked reads, which take one round and no locks, and
// become jobs only if a shard says that one of their slots has changed. Since either may run later than it was sent,
// the client's other requests wait for them. Jobs may follow jobs at once, and checked reads checked reads.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include "router/routing/cross_shard/blocked_job.h"
#include "router/routing/pending_requests.h"

namespace ringcache {

class SpanningRequests {
 public:
  SpanningRequests(RoutingContext& context, PendingRequests& requests)
      : context_(context), requests_(requests), session_(requests.session()) {}

  // Whether the request is for Send, given that it needs many slots. The others are only scattered.
  static bool Takes(const Command& command);

  bool empty() const { return jobs_ == 0 && reads_.empty(); }

  // It may put the request off until the client's earlier replies are there.
  void Send(const Request& request);

  // Those replies are there.
  void SendTransaction(const Request& packed);

  // After a piece of a checked read has been answered.
  void ReviewReads();
  void OnJobDone(const Job& job, std::string_view reply);

  // Null unless the client is blocked on several slots.
  BlockedJob* blocked() const { return blocked_.get(); }

 private:
  void Submit(Job job);
  void Finish(Ticket ticket, std::string_view reply);

  RoutingContext& context_;
  PendingRequests& requests_;
  Session& session_;
  size_t jobs_ = 0;
  std::deque<Ticket> reads_;
  bool repeating_ = false;  // a read ahead of those has been repeated
  std::unique_ptr<BlockedJob> blocked_;
};

}  // namespace ringcache
