// The digest of one key is a sum of hashes, one for each fact about its value. A fact is hashed together with its
// place, such as the field that it belongs to. So the sum depends neither on the value's form nor on its rows' order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "node/types/stream_id.h"

namespace ringcache {

// Where the next batch of a value's rows begins. Each type uses the members that it needs.
struct DigestCursor {
  static constexpr size_t kRowsPerBatch = 64;

  uint8_t stage = 0;
  uint64_t position = 0;
  StreamId id;
  std::string group;
  std::string consumer;
};

// Long texts are hashed one window at a time, to bound a step. A batch is added once for each window of its longest.
class DigestSum {
 public:
  explicit DigestSum(uint64_t root) : root_(root) {}

  // A place inside another.
  static uint64_t Within(uint64_t place, uint64_t number);
  static uint64_t Within(uint64_t place, std::string_view text);
  static uint64_t Within(uint64_t place, StreamId id) { return Within(Within(place, id.time), id.sequence); }

  // The place of the whole value.
  uint64_t root() const { return root_; }
  uint64_t sum() const { return sum_; }

  void AddNumber(uint64_t place, uint64_t number);

  // Returns a place for what belongs to this text.
  uint64_t AddText(uint64_t place, std::string_view text);

  // After a batch. Returns whether the same batch must be added again, for its next window.
  bool NextWindow();

 private:
  uint64_t root_;
  uint64_t sum_ = 0;
  size_t window_ = 0;
  bool more_windows_ = false;
};

}  // namespace ringcache
