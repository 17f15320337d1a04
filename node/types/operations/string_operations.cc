#include <algorithm>

#include "common/base/numbers.h"
#include "node/types/operations/type_operations.h"
#include "node/types/string.h"

namespace ringcache {
namespace {

class StringCursor final : public SequenceCursor {
 public:
  StringCursor(Cell& cell, PieceWriter& out) : SequenceCursor(String(cell).size()), string_(cell), out_(out) {
    // A string that was big stays so, even if it was then cut to nothing.
    if (end_ == 0) out.Emit(ValueForm::kWhole, {});
  }

 private:
  void WritePiece() override {
    const std::string_view piece = string_.Get().substr(next_, std::min(end_ - next_, PieceWriter::kPieceBytes));
    out_.Emit(ValueForm::kRows, piece);
    next_ += piece.size();
  }

  String string_;
  PieceWriter& out_;
};

class StringRestorer final : public rdb::ValueSink {
 public:
  explicit StringRestorer(Cell& cell) : string_(cell) {}

  bool Add(const rdb::Item& item) override {
    string_.Set(item.name);
    return true;
  }

 private:
  String string_;
};

class StringType final : public TypeOperations {
 public:
  std::string_view PackedEncoding(std::string_view packed) const override {
    constexpr size_t kLongestEmbedded = 44;
    if (int64_t number = 0; ParseInteger(packed, number)) return "int";
    return packed.size() <= kLongestEmbedded ? "embstr" : "raw";
  }

  std::unique_ptr<PieceCursor> BeginSnapshot(Cell& cell, PieceWriter& out) const override {
    return std::make_unique<StringCursor>(cell, out);
  }

  void WriteAll(Cell& cell, PieceWriter& out) const override { out.Emit(ValueForm::kWhole, String(cell).Get()); }

  void LoadWhole(Cell& cell, std::string_view bytes, UnixMillis deadline) const override {
    String(cell).Set(bytes, deadline);
  }

  void LoadPiece(Cell& cell, ValueForm form, FieldReader piece) const override {
    FieldReader::Require(form == ValueForm::kRows);
    String string(cell);
    const std::string_view bytes = piece.rest();
    CopyBytes(string.Extend(string.size() + bytes.size()).last(bytes.size()).data(), bytes);
  }

  bool DigestSome(Cell& cell, DigestCursor& /*cursor*/, DigestSum& sum) const override {
    sum.AddText(sum.root(), String(cell).Get());
    return false;
  }

  rdb::Kind dumped_as() const override { return rdb::Kind::kString; }

  void Dump(Cell& cell, DumpChunk& chunk) const override {
    chunk.Add({String(cell).Get()});
    chunk.cursor = {};
  }

  std::unique_ptr<rdb::ValueSink> BeginRestore(Cell& cell) const override {
    return std::make_unique<StringRestorer>(cell);
  }
};

}  // namespace

const TypeOperations& StringOperations() {
  static constexpr StringType kOperations;
  return kOperations;
}

}  // namespace ringcache
