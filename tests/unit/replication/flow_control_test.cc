// A feed's queue, and the rule that keeps it bounded.
#include "node/replication/flow_control.h"

#include <algorithm>
#include <string>
#include <vector>

#include "node/replication/byte_queue.h"
#include "tests/unit/support/property.h"

namespace ringcache {
namespace {

RC_GTEST_PROP(ByteQueue, GivesBackWhatItWasGivenInOrder, ()) {
  ByteQueue front;
  ByteQueue back;
  std::string expected_front;
  std::string expected_back;
  Buffer out;
  char letter = 0;
  for (const int size : *rc::gen::container<std::vector<int>>(12, Between(0, 300'000))) {
    const bool to_front = *rc::gen::arbitrary<bool>();
    const std::string bytes(size, ++letter);
    (to_front ? front : back).Append(bytes);
    (to_front ? expected_front : expected_back) += bytes;
    if (!front.empty() && *rc::gen::arbitrary<bool>()) front.PopBlock(out);
    RC_ASSERT(front.size() + out.size() == expected_front.size());
  }
  front.Splice(back);
  RC_ASSERT(back.empty());
  while (!front.empty()) front.PopBlock(out);
  RC_ASSERT(out.view() == expected_front + expected_back);
}

// The writers take all the room that there is, and the link carries `step` bytes at a time.
RC_GTEST_PROP(FlowControl, BoundsTheQueueKeepsWritesGoingAndLetsTheReceiverCatchUp, ()) {
  const uint64_t budget = *Between<uint64_t>(4 << 20, 64 << 20);
  const uint64_t snapshot = *Between<uint64_t>(1 << 20, 200 << 20);
  const uint64_t step = *Between<uint64_t>(64 << 10, 1 << 20);
  FlowControl flow;
  flow.BeginSnapshot(budget, *Between<uint64_t>(snapshot / 4, snapshot * 4));
  uint64_t behind = 0;
  uint64_t received = 0;
  while (received < snapshot) {
    const uint64_t room = flow.RoomBehindSnapshot(behind);
    RC_ASSERT(room > 0U);
    behind += room;
    RC_ASSERT(behind <= budget);
    flow.OnQueued(room + step);
    flow.OnReceived(received += step);
  }
  flow.BeginStreaming();
  const uint64_t snapshot_end = received;
  while (flow.lag() >= FlowControl::kCaughtUpLag) {
    flow.OnQueued(flow.RoomWithin(FlowControl::kCaughtUpLag));
    flow.OnReceived(received += std::min(step, flow.lag()));
    RC_ASSERT(received - snapshot_end <= 2 * (budget + step + FlowControl::kCaughtUpLag));
  }
}

}  // namespace
}  // namespace ringcache
