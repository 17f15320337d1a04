// Runs the jobs of one event loop. Those that arrive while a batch is under way all go into the next one, so its
// rounds are shared among them, and clients that use the same keys do not wait for each other's locks.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>

#include "common/session/front_end.h"
#include "router/routing/cross_shard/batch.h"

namespace ringcache {

class Coordinator {
 public:
  using Done = std::function<void(const Job& job, std::string_view reply)>;

  Coordinator(EventLoop& loop, FrontEnd& front_end, const Links& links, ScriptMirror& scripts, Done done)
      : loop_(loop), front_end_(front_end), links_(links), scripts_(scripts), done_(std::move(done)), timer_(loop) {}

  // `done` is called once for it, in a later call. A client's jobs run in the order in which they are given.
  void Submit(Job job);

  // Takes back a job that is in no batch. Returns whether it was such a one.
  bool Withdraw(uint32_t client, Ticket ticket);

  // A link::PartReply or a link::PartAbandoned. Returns false if it is neither.
  bool OnFrame(const Peer& peer, const link::Frame& frame);
  void OnLost(const Peer& peer, const NodeLink::Loss& loss);

  // Four times a second.
  void Tick() const;

 private:
  using Batches = std::map<link::BatchId, Batch>;

  void Schedule();
  void Advance();
  void StartBatch(bool durable);
  void Begin(std::vector<Job>&& jobs);
  Batch::ReadRoom TakeReadRoom();
  std::optional<ShardId> FindShardDown(const Job& job) const;
  bool Review(Batch& batch);
  void Conclude(Batch& batch);
  void Answer(const Job& job, std::string_view error);
  void SendForgets();

  EventLoop& loop_;
  FrontEnd& front_end_;
  const Links& links_;
  ScriptMirror& scripts_;
  Done done_;
  std::deque<Job> queue_;
  Batches batches_;
  std::set<uint32_t> busy_clients_;  // they have jobs in a batch
  std::vector<std::pair<link::BatchId, SlotId>> to_forget_;
  uint64_t latest_number_ = 0;
  Instant next_large_read_;  // while clients' memory is short
  Buffer reply_;
  bool scheduled_ = false;
  bool timer_runs_ = false;
  Timer timer_;
};

}  // namespace ringcache
