// Collects the effects of a node's changes, and closes those of each turn of its loop as one record. So a record holds
// whole commands, transactions and scripts. It does no I/O, and while it is off it costs nothing.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "common/base/status.h"
#include "node/journal/effect.h"
#include "node/journal/record.h"
#include "node/store/keyspace.h"

namespace ringcache {

class Journal final : private Recorder {
 public:
  // `admit` says whether the log has room for so many more bytes.
  Journal(Keyspace& keyspace, std::function<Status(size_t)> admit);
  ~Journal() override { set_on(false); }

  bool on() const { return keyspace_.recorder() != nullptr; }
  void set_on(bool on) { keyspace_.set_recorder(on ? this : nullptr); }

  // Of the latest record.
  LogPosition position() const { return position_; }
  void set_position(LogPosition position) { position_ = position; }

  void SkipRecord() { position_ = {term_, position_.sequence + 1}; }

  // For the records to come.
  void set_term(uint64_t term) { term_ = term; }

  size_t open_bytes() const { return open_.size() - Record::kHeaderSize; }

  // Whether the open effects include any that a client asked for, and not only expiry and eviction.
  bool has_writes() const { return has_writes_; }

  // After a handler that changed keys. `flags` are CommandEffectFlag bits.
  void RecordCommand(SlotId slot, std::span<const std::string_view> words, uint8_t flags) {
    if (!std::exchange(restated_, false)) AppendCommand(slot, words.front(), words.subspan(1), flags);
  }

  // The same for a command over many slots, whose keys each head `step` words: one command for each key.
  void RecordSplitCommand(std::span<const std::string_view> words, size_t step, uint8_t flags);

  // Effects that came from another shard, and have been applied.
  void RecordForeign(std::string_view effects);

  // What follows may be suspended halfway.
  void BeginScript() {
    script_start_ = open_.size();
    time_ = kNoTime;
  }

  // Nothing if there are no effects. The record lasts until the next call.
  std::optional<Record> CloseRecord(bool script_suspended);
  std::optional<Record> Seal(bool script_suspended) { return CloseRecord(script_suspended); }

 private:
  static constexpr UnixMillis kNoTime = -1;

  void RecordResult(const Cell& cell) override;
  void RecordFlush(SlotId table) override;
  void Restate(SlotId slot, std::span<const std::string_view> words) override;

  void AppendCommand(SlotId slot, std::string_view name, std::span<const std::string_view> words, uint8_t flags);
  void Reopen();

  Keyspace& keyspace_;
  std::function<Status(size_t)> admit_;
  Buffer open_;  // the place of a header, and then effects
  Buffer closed_;
  LogPosition position_;
  uint64_t term_ = 0;
  UnixMillis time_ = kNoTime;  // that the open effects last named
  size_t script_start_ = Record::kHeaderSize;
  bool restated_ = false;
  bool has_writes_ = false;
};

}  // namespace ringcache
