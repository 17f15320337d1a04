// Gets huge pages ready on a thread of its own. The first touch of one makes the kernel clear 2 MiB, and in a virtual
// machine can make the host find them first, which takes up to tens of milliseconds.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <mutex>
#include <thread>

namespace ringcache::heap {

inline constexpr size_t kHugePageSize = 2 << 20;

// The memory may be in use by the time that the thread gets to it. Its contents stay as they are.
class Prefaulter {
 public:
  void Touch(char* huge_page) { Add({huge_page, nullptr}); }

  // Turns small pages into a huge one. `scratch` is another huge page, which nothing else uses.
  void Merge(char* huge_page, char* scratch) { Add({huge_page, scratch}); }

 private:
  struct Job {
    char* page;
    char* scratch;
  };

  void Add(const Job& job);
  void Run(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any wanted_;
  std::deque<Job> jobs_;
  std::jthread thread_;  // started on first use
};

}  // namespace ringcache::heap
