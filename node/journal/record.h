// The unit of the log, of snapshots and of the streams between nodes: a 32-byte header and a body, each with its own
// checksum. A record is applied whole or not at all. docs/persistence.md has the layout.
#pragma once

#include <cstdint>
#include <string_view>

#include "common/base/buffer.h"
#include "common/cluster/log_position.h"

namespace ringcache {

enum class RecordKind : uint8_t {
  kEffects = 1,  // the next step of the history, which ends at the record's position
  kSnapshotBegin,
  kSnapshotPart,    // effects that make some of the keys, as they were at the record's position
  kCompressedPart,  // the same, as their size in 4 bytes and an LZ4 block
  kSnapshotEnd,
  kGap,  // stands where --repair found damage

  // Only between nodes.
  kPing = 64,
  kReleaseReadLease,  // a ping that asks for no read lease, and gives back the ones before
  kAck,
  kMirror,  // a ping from a move's source, which wants to serve the slots for as long as this link is open
};

class Record {
 public:
  static constexpr size_t kHeaderSize = 32;

  enum class State : uint8_t { kShort, kBadHeader, kBadBody, kWhole };

  // The record at the start of `input`.
  explicit Record(std::string_view input);

  // One that this process wrote.
  static Record Trusted(std::string_view input);

  State state() const { return state_; }

  // What a short one needs, as far as is known.
  size_t size() const { return size_; }

  RecordKind kind() const { return kind_; }
  LogPosition position() const { return position_; }
  std::string_view bytes() const { return {data_, size_}; }
  std::string_view body() const { return bytes().substr(kHeaderSize); }

 private:
  Record() = default;

  const char* data_ = nullptr;
  size_t size_ = kHeaderSize;
  LogPosition position_;
  RecordKind kind_{};
  State state_ = State::kShort;
};

// Fills the header's place at `at`, which the body follows.
void WriteRecordHeader(char* at, RecordKind kind, LogPosition position, size_t body_size);

void AppendRecord(Buffer& out, RecordKind kind, LogPosition position, std::string_view body = {});

}  // namespace ringcache
