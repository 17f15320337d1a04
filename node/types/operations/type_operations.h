// All that the rest of the node does with a value without knowing its type: journal it, take it into a snapshot, load
// it, digest it, DUMP it and RESTORE it. Each row of node/store/types.def has one implementation, in a file beside this
// one. For the engine's thread.
//
// Size, copy, free and compaction need no entry here. A packed value is plain bytes in its entry, and a big one
// brings those operations along as a BigValue.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "common/rdb/value.h"
#include "node/store/cell.h"
#include "node/types/operations/digest_sum.h"
#include "node/types/operations/dump_chunk.h"
#include "node/types/operations/pieces.h"

namespace ringcache {

class TypeOperations {
 public:
  // For OBJECT ENCODING: Redis's name for the form that is most like this packed one.
  virtual std::string_view PackedEncoding(std::string_view packed) const = 0;

  // Writes a big value a piece at a time. `cell` and `out` must outlast the result.
  virtual std::unique_ptr<PieceCursor> BeginSnapshot(Cell& cell, PieceWriter& out) const = 0;

  // Writes a big value at once, in the order that loads fastest.
  virtual void WriteAll(Cell& cell, PieceWriter& out) const {
    for (const auto cursor = BeginSnapshot(cell, out); cursor->Step();) {
    }
  }

  // These three take bytes from a file or from another node, and throw if those are malformed.

  // Replaces a value of any type. Packed bytes are read with no checks later on, so they are checked here.
  virtual void LoadWhole(Cell& cell, std::string_view bytes, UnixMillis deadline) const = 0;

  // Adds a piece to a value that is of this type or missing.
  virtual void LoadPiece(Cell& cell, ValueForm form, FieldReader piece) const = 0;

  // Repeats a change that a handler gave to Keyspace::RecordPatch. Returns false if it does not fit the value.
  virtual bool ApplyPatch(Cell& /*cell*/, FieldReader /*patch*/) const { FieldReader::Fail(); }

  // Adds a bounded batch of rows to the sum and advances the cursor. Returns whether there is another batch.
  virtual bool DigestSome(Cell& cell, DigestCursor& cursor, DigestSum& sum) const = 0;

  virtual rdb::Kind dumped_as() const = 0;
  virtual void Dump(Cell& cell, DumpChunk& chunk) const = 0;

  // The sink builds the value in `cell`, which is empty and must outlast it.
  virtual std::unique_ptr<rdb::ValueSink> BeginRestore(Cell& cell) const = 0;

 protected:
  ~TypeOperations() = default;
};

#define VALUE_TYPE(id, ...) const TypeOperations& id##Operations();
#include "node/store/types.def"
#undef VALUE_TYPE

const TypeOperations& OperationsOf(Type type);

// For a code from a file or from another node. Throws if this version has no such type.
Type TypeOfCode(unsigned code);

// The first type in the table that is dumped as `kind`.
const TypeOperations& OperationsToRestore(rdb::Kind kind);

}  // namespace ringcache
