#include "common/base/buffer_budget.h"

#include <algorithm>

namespace ringcache {

size_t BufferBudget::LimitForNode(size_t maxmemory) {
  constexpr size_t kLeast = 4 << 20;
  constexpr size_t kMost = 256 << 20;
  return maxmemory == 0 ? kMost : std::clamp(maxmemory / 16, kLeast, kMost);
}

// The last quarter is kept for small things, and for what is already on its way when the rest runs out.
void BufferBudget::set_limit(size_t limit) {
  limit_ = limit;
  soft_limit_ = limit - limit / 4;
}

size_t BufferBudget::Room(const Account* account) const {
  if (!tight()) return SIZE_MAX;
  if (account != nullptr) {
    const uint64_t serial = account->serial_;
    if (serial == exempt_ || serial == leader_ || (serial == largest_serial() && !crowded())) return SIZE_MAX;
  }
  return std::max(kSmall, soft_limit_ - std::min(soft_limit_, used_ - largest()));
}

void BufferBudget::Rank(const Account& account, size_t bytes) {
  ranked_.erase({account.bytes_, account.serial_});
  if (bytes >= kLeastRanked) ranked_.emplace(std::pair(bytes, account.serial_), account.client_);
  // The largest account leads. But while the others do not fit, the leader is kept until it shrinks. Accounts that grow
  // side by side would otherwise each be the largest in turn, and none would ever wait.
  const bool others_fit = used_ + bytes - account.bytes_ - largest() <= soft_limit_;
  if (others_fit || leader_ == 0 || (account.serial_ == leader_ && bytes < account.bytes_)) leader_ = largest_serial();
}

}  // namespace ringcache
