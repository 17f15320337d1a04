#include "node/replication/flow_control.h"

#include <algorithm>

namespace ringcache {
namespace {

// Less would slow a healthy replica down.
constexpr uint64_t kLeastBudget = 4 << 20;

uint64_t Excess(uint64_t amount, uint64_t over) { return amount - std::min(amount, over); }

}  // namespace

uint64_t FlowControl::SteadyLag(uint64_t maxmemory) {
  constexpr uint64_t kWithoutLimit = 64 << 20;
  return maxmemory == 0 ? kWithoutLimit : std::max(maxmemory / 32, kLeastBudget);
}

// On a full node the buffered records evict keys, so the budget is smaller there.
uint64_t FlowControl::SnapshotBudget(uint64_t maxmemory, uint64_t used) {
  constexpr uint64_t kWithoutLimit = 256 << 20;
  if (maxmemory == 0) return std::max(kWithoutLimit, used / 8);
  return std::max(std::clamp(Excess(maxmemory, used) / 2, maxmemory / 16, maxmemory / 8), kLeastBudget);
}

void FlowControl::OnReceived(uint64_t total) {
  total = std::clamp(total, received_, queued_);
  allowed_lag_ = Excess(allowed_lag_, (total - received_) / 2);
  received_ = total;
}

void FlowControl::BeginSnapshot(uint64_t budget, uint64_t expected_bytes) {
  budget_ = budget;
  expected_bytes_ = expected_bytes;
}

void FlowControl::BeginStreaming() { allowed_lag_ = lag() + kCaughtUpLag; }

// The share approaches 1 and never gets there, so writes go on even if the snapshot is larger than expected.
uint64_t FlowControl::RoomBehindSnapshot(uint64_t buffered) const {
  const auto received = static_cast<double>(received_);
  const double share = received / (received + static_cast<double>(expected_bytes_) / 2 + 1);
  return Excess(static_cast<uint64_t>(static_cast<double>(budget_) * (1 + share) / 2), buffered);
}

uint64_t FlowControl::RoomWithin(uint64_t wanted_lag) const {
  return Excess(std::max(allowed_lag_, wanted_lag), lag());
}

}  // namespace ringcache
