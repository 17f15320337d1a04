// Holds a result that is built aside, such as ZUNIONSTORE's, to maxmemory and to the room on disk. Its size is not
// known beforehand, so other keys are evicted as it grows. The sources are neither evicted nor moved meanwhile, and
// guards on them stay good until Finish.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "node/commands/call.h"

namespace ringcache {

class ResultBudget {
 public:
  ResultBudget(Call& call, ArgList sources) : call_(call), sources_(sources) {}

  bool ok() const { return status_.ok(); }

  // After a row has been added to the result, with the bytes that the journal will need for it. A row of an
  // intermediate result needs none. Returns ok(). Once that is false, the caller should go straight to Finish.
  bool Add(size_t record_bytes) {
    record_bytes_ += record_bytes;
    grown_ += record_bytes + kBytesPerRow;
    if (grown_ >= next_check_) [[unlikely]]
      Check();
    return ok();
  }

  // Whether the result may be stored. This may evict the sources.
  Status Finish() { return next_check_ == kBytesPerCheck ? Status() : FinishLarge(); }

 private:
  static constexpr size_t kBytesPerRow = 32;  // roughly, for its block's rounding and its place in a table
  static constexpr size_t kBytesPerCheck = 128 << 10;

  void Check();
  Status FinishLarge();
  Status MakeRoomBesideSources(size_t bytes);
  size_t EvictableSourceBytes() const;

  Call& call_;
  ArgList sources_;
  std::vector<std::string_view> sorted_sources_;
  size_t record_bytes_ = 0;
  size_t grown_ = 0;
  size_t next_check_ = kBytesPerCheck;
  Status shortage_;       // why no more room could be made
  size_t grace_end_ = 0;  // how far the result may grow after that
  Status status_;
};

// Replaces the key by the result and answers with its size. Guards on other keys must not be used afterwards.
template <class T>
Status StoreDraft(Call& call, std::string_view key, Draft<T>& result, ResultBudget& budget) {
  RETURN_IF_ERROR(budget.Finish());
  call.reply.Count(result->size());
  auto target = call.db.Edit<AnyType>(key);
  result.MoveTo(target);
  return {};
}

}  // namespace ringcache
