// A big value goes to the journal, to a snapshot or to another node in pieces, which build it up again in their order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "node/types/operations/fields.h"

namespace ringcache {

// Journals store these, in three bits. The meaning of those after kRows is up to each type.
enum class ValueForm : uint8_t {
  kWhole,    // the packed form, or all of a string so far
  kRows,     // more fields, members, items, entries or bytes
  kGroup,    // of a stream: a group's name and position
  kPending,  // of a stream: a group's name, a consumer, and some of its pending entries
  kHistory,  // of a stream
};

// Collects the fields of one piece after another.
class PieceWriter {
 public:
  static constexpr size_t kPieceBytes = 64 << 10;

  virtual ~PieceWriter() = default;

  FieldWriter fields() { return FieldWriter(piece_); }
  size_t size() const { return piece_.size(); }
  bool full() const { return size() >= kPieceBytes; }

  // Emits the fields written since the last call, if there are any.
  void Flush(ValueForm form = ValueForm::kRows) {
    if (!piece_.empty()) Emit(form, piece_.view());
    piece_.Clear();
  }

  // Gives back its memory, unless it has fields that are yet to be emitted.
  void Trim() {
    if (piece_.empty()) piece_.Release();
  }

  virtual void Emit(ValueForm form, std::string_view piece) = 0;

 private:
  Buffer piece_;
};

// Writes a big value as it was when the cursor was made. It is told of each change beforehand, as a RowSnapshotHook
// is, and then writes what that change would destroy.
class PieceCursor {
 public:
  virtual ~PieceCursor() = default;

  // Writes a piece. Returns whether there is more.
  virtual bool Step() = 0;

  virtual void BeforeRowChanges(std::string_view /*name*/) {}
  virtual void BeforeSplice(size_t /*index*/, size_t /*removed*/, size_t /*inserted*/) {}
};

// For a value whose parts have indexes. It goes from the front.
class SequenceCursor : public PieceCursor {
 public:
  explicit SequenceCursor(size_t size) : end_(size) {}

  bool Step() override {
    if (next_ < end_) WritePiece();
    return next_ < end_;
  }

  void BeforeSplice(size_t index, size_t removed, size_t inserted) override {
    if (index >= end_) return;
    while (next_ < end_ && next_ < index + removed) WritePiece();
    if (next_ == end_) {
      next_ = end_ = 0;
      return;
    }
    next_ += inserted - removed;
    end_ += inserted - removed;
  }

 protected:
  // Advances `next_` by at least one, and not past `end_`.
  virtual void WritePiece() = 0;

  // What is left to write, by the indexes that it has now.
  size_t next_ = 0;
  size_t end_;
};

}  // namespace ringcache
