// Waits for a change that the routers carry out, and shows on standard error how far it is: as a bar on a terminal,
// and otherwise as a line now and then.
#pragma once

#include <functional>

#include "router/cli/topology/move_plan.h"

namespace ringcache {

inline constexpr Option kTimeoutOption{"timeout", "SECONDS", "0",
                                       "stop waiting after this long, with exit status 3; 0 for never", true};
inline constexpr Option kNoWaitOption{"no-wait", "", "", "return once the cluster has accepted the change", true};

class Progress {
 public:
  enum class State : uint8_t { kUnderWay, kDone, kCalledOff };

  // Reads those two options. Make it before the change, so that a bad value changes nothing.
  explicit Progress(Invocation& call);

  // From the status just before the change.
  void Expect(const ClusterStatus& status, MovePlan plan);

  // `judge` sees each status that has the change. `done` makes the message for a change that has finished.
  Verdict Await(const ClusterChange& change, const std::function<State(const ClusterStatus&)>& judge,
                const std::function<std::string(const ClusterStatus&)>& done);

 private:
  struct Mark {
    Instant time;
    double bytes;
  };

  uint64_t CountSentKeys(const ClusterStatus& status);
  std::string DescribeMoves(const ClusterStatus& status);
  void Show(const std::string& moves, const std::string& obstacle);
  void Erase() const;

  Invocation& call_;
  const bool wait_;
  const Millis timeout_;
  const bool on_terminal_;
  Instant began_;
  MovePlan plan_;
  std::map<uint64_t, std::pair<uint64_t, uint64_t>> sent_keys_;  // by incarnation: at first, and now
  std::vector<Mark> marks_;                                      // of the last few seconds
  std::string obstacle_;
  Instant obstacle_since_;
  bool obstacle_told_ = false;
  Instant last_line_;
};

}  // namespace ringcache
