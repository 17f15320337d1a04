// Sums up one key in steps of bounded work. The sum is over facts, each hashed with its place, so it depends neither on
// the value's form nor on the order of its rows. It means nothing if the key changes between steps.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "node/store/cell.h"
#include "node/types/stream_id.h"

namespace ringcache {

class ConsumerGroup;
class EntryStream;

class ValueDigest {
 public:
  explicit ValueDigest(const Entry& entry);

  // Returns whether there is more.
  bool Step(Cell& cell);
  uint64_t sum() const { return sum_; }

 private:
  // Where the next batch of rows begins.
  struct Cursor {
    enum class Part : uint8_t { kRows, kConsumers, kPending };

    Part part = Part::kRows;
    uint64_t position = 0;
    StreamId id;
    std::string group;
    std::string consumer;
  };

  // Each reads one batch, advances the cursor, and returns whether there is another.
  bool ReadBatch(Cell& cell, Cursor& cursor);
  bool ReadStream(const EntryStream& stream, Cursor& cursor);
  bool ReadGroup(const ConsumerGroup& group, Cursor& cursor);

  void AddNumber(uint64_t place, uint64_t number);

  // Returns a place for what belongs to this text.
  uint64_t AddText(uint64_t place, std::string_view text);

  Type type_;
  uint64_t key_hash_;
  uint64_t sum_ = 0;
  Cursor cursor_;
  size_t window_ = 0;  // a batch is read once for each window of its longest text
  bool more_windows_ = false;
};

}  // namespace ringcache
