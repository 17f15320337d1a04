#include "node/types/operations/list_operations.h"

#include <algorithm>
#include <functional>
#include <string>

#include "node/types/list.h"
#include "node/types/operations/type_operations.h"

namespace ringcache {
namespace {

// A patch is one of these and an item. An insertion goes on with the index, and a removal with the first index and the
// count of each stretch, the last stretch first.
enum class ListPatchKind : uint8_t { kInsertion, kRemoval };

bool HasCopies(const List& list, size_t first, std::string_view item, size_t count) {
  if (count == 0 || first >= list.size() || list.At(first) != item) return false;
  list.Walk(End::kFront, first, [&](std::string_view other) { return other != item || --count > 0; });
  return count == 0;
}

class ListCursor final : public SequenceCursor {
 public:
  ListCursor(Cell& cell, PieceWriter& out) : SequenceCursor(List(cell).size()), list_(cell), out_(out) {}

  bool Step() override {
    if (SequenceCursor::Step()) return true;
    for (; !popped_.empty() && !out_.full(); popped_.pop_back()) out_.fields().Text(popped_.back());
    out_.Flush();
    return !popped_.empty();
  }

  // Items that leave at the back are kept here until those before them have been written.
  void BeforeSplice(size_t index, size_t removed, size_t inserted) override {
    if (index <= next_ || index >= end_ || index + removed < end_)
      return SequenceCursor::BeforeSplice(index, removed, inserted);
    list_.Walk(End::kBack, list_.size() - end_, [&](std::string_view item) {
      popped_.emplace_back(item);
      return --end_ > index;
    });
  }

 private:
  void WritePiece() override {
    list_.Walk(End::kFront, next_, [&](std::string_view item) {
      out_.fields().Text(item);
      return ++next_ < end_ && !out_.full();
    });
    out_.Flush();
  }

  List list_;
  PieceWriter& out_;
  std::vector<std::string> popped_;  // the last item first
};

class ListRestorer final : public rdb::ValueSink {
 public:
  explicit ListRestorer(Cell& cell) : list_(cell) {}

  bool Add(const rdb::Item& item) override {
    list_.Push(End::kBack, item.name);
    return true;
  }

 private:
  List list_;
};

class ListType final : public TypeOperations {
 public:
  std::string_view PackedEncoding(std::string_view /*packed*/) const override { return "listpack"; }

  std::unique_ptr<PieceCursor> BeginSnapshot(Cell& cell, PieceWriter& out) const override {
    return std::make_unique<ListCursor>(cell, out);
  }

  void LoadWhole(Cell& cell, std::string_view bytes, UnixMillis deadline) const override {
    FieldReader fields(bytes);
    const size_t count = fields.Fixed<uint8_t>();
    FieldReader::Require(count != 0 && fields.rest().size() <= BlockTree::kLeafBytes);
    for (size_t i = 0; i < count; ++i) fields.Frame();
    FieldReader::Require(fields.empty());
    CopyBytes(cell.Assign(List::kType, bytes.size(), deadline), bytes);
  }

  void LoadPiece(Cell& cell, ValueForm form, FieldReader piece) const override {
    FieldReader::Require(form == ValueForm::kRows);
    while (!piece.empty()) List(cell).Push(End::kBack, piece.Text());
  }

  bool ApplyPatch(Cell& cell, FieldReader patch) const override {
    List list(cell);
    const auto kind = patch.Fixed<ListPatchKind>();
    const std::string_view item = patch.Text();
    if (kind == ListPatchKind::kInsertion) {
      const size_t index = patch.Number();
      if (index > list.size()) return false;
      list.Insert(index, item);
      return true;
    }
    FieldReader::Require(kind == ListPatchKind::kRemoval);
    while (!patch.empty()) {
      const size_t first = patch.Number();
      const size_t count = patch.Number();
      if (!HasCopies(list, first, item, count)) return false;
      list.Remove(first, item, count);
      if (list.empty()) cell.Remove();
    }
    return true;
  }

  bool DigestSome(Cell& cell, DigestCursor& cursor, DigestSum& sum) const override {
    const List list(cell);
    if (cursor.position >= list.size()) return false;
    list.Walk(End::kFront, cursor.position, [&](std::string_view item) {
      sum.AddText(DigestSum::Within(sum.root(), cursor.position), item);
      return ++cursor.position % DigestCursor::kRowsPerBatch != 0;
    });
    return cursor.position < list.size();
  }

  rdb::Kind dumped_as() const override { return rdb::Kind::kList; }

  void Dump(Cell& cell, DumpChunk& chunk) const override {
    const List list(cell);
    if (chunk.cursor.time < list.size()) {
      list.Walk(End::kFront, chunk.cursor.time, [&](std::string_view item) {
        chunk.Add({item});
        ++chunk.cursor.time;
        return !chunk.full();
      });
    }
    if (chunk.cursor.time >= list.size()) chunk.cursor = {};
  }

  std::unique_ptr<rdb::ValueSink> BeginRestore(Cell& cell) const override {
    return std::make_unique<ListRestorer>(cell);
  }
};

}  // namespace

const TypeOperations& ListOperations() {
  static constexpr ListType kOperations;
  return kOperations;
}

Buffer ListInsertionPatch(size_t index, std::string_view item) {
  Buffer patch;
  FieldWriter fields(patch);
  fields.Fixed(ListPatchKind::kInsertion);
  fields.Text(item);
  fields.Number(index);
  return patch;
}

void ListRemovalPatch::Add(size_t index) {
  constexpr size_t kWidestGap = 64;
  if (stretches_.empty() || std::max(index, last_added_) - std::min(index, last_added_) > kWidestGap)
    stretches_.push_back({index, 0});
  stretches_.back().first = std::min(stretches_.back().first, index);
  ++stretches_.back().count;
  last_added_ = index;
}

Buffer ListRemovalPatch::Finish(std::string_view item) {
  Buffer patch;
  FieldWriter fields(patch);
  fields.Fixed(ListPatchKind::kRemoval);
  fields.Text(item);
  std::ranges::sort(stretches_, std::greater(), &Stretch::first);
  for (const auto& [first, count] : stretches_) {
    fields.Number(first);
    fields.Number(count);
  }
  return patch;
}

}  // namespace ringcache
