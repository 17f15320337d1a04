// ACL LOG: what this process's clients were refused lately, on whichever node. Any thread may call it.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string>

#include "common/base/clock.h"
#include "common/commands/selector.h"
#include "common/link/stats.h"

namespace ringcache {

class DenialLog {
 public:
  struct Event {
    Denial denial;
    std::string_view context;  // "toplevel", "multi" or "lua"
    std::string_view user;
    std::string client;  // its line in CLIENT LIST
  };

  void Add(const Event& event, size_t most_kept);
  void Write(size_t most, Reply& reply);
  void Clear();

 private:
  struct Entry {
    Denial::Reason reason;
    std::string_view context;
    std::string object;
    std::string user;
    std::string client;
    int64_t count = 0;
    int64_t id = 0;
    UnixMillis created = 0;
    UnixMillis updated = 0;
  };

  std::mutex mutex_;
  std::deque<Entry> entries_;  // the latest first
  int64_t next_id_ = 0;
};

// What one event loop has refused, for INFO.
class DenialCounts {
 public:
  void Count(Denial::Reason reason) { ++counts_[static_cast<size_t>(reason)]; }
  void Report(Stats& stats) const;

 private:
  std::array<uint64_t, static_cast<size_t>(Denial::Reason::kAuth) + 1> counts_{};
};

}  // namespace ringcache
