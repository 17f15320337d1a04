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
  if (!tight() || (account != nullptr && account->serial_ == exempt_)) return SIZE_MAX;
  if (account != nullptr && !ranked_.empty() && ranked_.rbegin()->first.second == account->serial_) return SIZE_MAX;
  return std::max(kSmall, soft_limit_ - std::min(soft_limit_, used_ - largest()));
}

void BufferBudget::Rank(const Account& account, size_t bytes) {
  ranked_.erase({account.bytes_, account.serial_});
  if (bytes >= kLeastRanked) ranked_.emplace(std::pair(bytes, account.serial_), account.client_);
}

}  // namespace ringcache
