#include "node/store/prefaulter.h"

#include <sched.h>
#include <sys/mman.h>

namespace ringcache::heap {
namespace {

// MADV_COLLAPSE, which glibc 2.36 does not name. A kernel before 6.1 refuses it, and merges the pages in its own time.
constexpr int kCollapse = 25;

// madvise could fault the page in too, but holds a lock that the engine's own calls need.
[[gnu::no_sanitize_address]] void WriteNothing(char* byte) {
  char zero = 0;
  __atomic_compare_exchange_n(byte, &zero, 0, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

// The engine has to wait while the kernel copies. So the slow first touch is made on the scratch page, whose memory
// the kernel is then likely to use for the copy.
void MergePages(char* page, char* scratch) {
  WriteNothing(scratch);
  madvise(scratch, kHugePageSize, MADV_DONTNEED);
  madvise(page, kHugePageSize, kCollapse);
}

}  // namespace

void Prefaulter::Add(const Job& job) {
  if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
  const std::lock_guard lock(mutex_);
  jobs_.push_back(job);
  wanted_.notify_one();
}

void Prefaulter::Run(const std::stop_token& stop) {
  // It must never take the processor from the engine.
  const sched_param priority{};
  sched_setscheduler(0, SCHED_IDLE, &priority);
  std::unique_lock lock(mutex_);
  while (wanted_.wait(lock, stop, [&] { return !jobs_.empty(); }) && !stop.stop_requested()) {
    const Job job = jobs_.front();
    jobs_.pop_front();
    lock.unlock();
    if (job.scratch == nullptr) {
      WriteNothing(job.page);
    } else {
      MergePages(job.page, job.scratch);
    }
    lock.lock();
  }
}

}  // namespace ringcache::heap
