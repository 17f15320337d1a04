// Limits one event loop's clients to that loop's share of --client-memory.
//
// When the budget has no room for a large request or reply, its client waits here. Waiting clients resume first come,
// first served. If the shortage lasts, clients that use memory but transfer no bytes are closed, the largest first. A
// client that reads, however slowly, is never closed for its replies. Pushes cannot wait, so when they fill the budget,
// the subscribers that are furthest behind are closed.
#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "common/base/buffer_budget.h"
#include "common/net/event_loop.h"
#include "common/session/connection/push_queue.h"

namespace ringcache {

class FrontEnd;
class Session;

// A quarter of the container's memory limit, or else 256 MiB.
size_t DefaultClientMemory();

class ClientMemory {
 public:
  ClientMemory(FrontEnd& front_end, EventLoop& loop) : front_end_(front_end), timer_(loop) {}

  void set_limit(size_t limit);
  BufferBudget& budget() { return budget_; }
  const BufferBudget& budget() const { return budget_; }
  PushStore& pushes() { return pushes_; }

  // A client's commands stop running while it has this much unsent output.
  size_t output_high_water() const { return output_high_water_; }

  // The most input that may be buffered for a client that sends a whole pipeline before it reads.
  size_t long_pipeline_input() const { return long_pipeline_input_; }
  size_t long_pipeline_output() const { return long_pipeline_input_ / 3; }

  // Advances the session once the budget has `needed` bytes of room for it. With 0, once the budget is not full.
  void Wait(const Session& session, size_t needed);
  bool Waits(const Session& session) const;
  size_t CountWaiting() const { return needs_.size(); }
  void Forget(const Session& session);

  // Call once a second to record the client's progress, so that one which has long been stuck can be closed as soon as
  // its memory is needed.
  void Watch(Session& session);

  // Call after setting a session's account.
  void OnRecount(bool freed) {
    if (under_pressure_ || budget_.crowded()) [[unlikely]]
      OnRecountUnderPressure(freed);
  }

  // Counts the empty buffers that are kept for reuse. Together they may take half the size of the budget.
  void RecountSpare(size_t& counted, size_t bytes) { spare_ += bytes - std::exchange(counted, bytes); }
  bool HasTooMuchSpare(size_t own) const { return own > BufferBudget::kLeastRanked && spare_ > budget_.limit() / 2; }

 private:
  static constexpr size_t kOutputHighWater = 256 << 10;

  // A client's count of transferred bytes when it last made enough progress not to be stuck.
  struct Progress {
    int64_t bytes;
    Instant at;
  };

  void OnRecountUnderPressure(bool freed);
  void BeginPressure();
  void SetCrowded(bool crowded);
  bool HasRoom(const Session& session, size_t needed) const;
  void ResumeWaiting();
  void CloseLaggingSubscribers();
  void Tick();
  bool IsStuck(Session& session, Instant now);
  void Evict(Session& session, std::string_view reason);

  FrontEnd& front_end_;
  BufferBudget budget_;
  PushStore pushes_{budget_};
  size_t spare_ = 0;
  size_t output_high_water_ = kOutputHighWater;
  size_t long_pipeline_input_ = SIZE_MAX;

  // The sessions below are named by their handles.
  std::vector<uint32_t> waiting_;  // in the order in which they came
  std::unordered_map<uint32_t, size_t> needs_;
  std::map<uint32_t, Progress> progress_;
  Instant last_progress_;        // of any client
  bool under_pressure_ = false;  // the timer runs
  bool resume_due_ = false;
  Timer timer_;
};

}  // namespace ringcache
