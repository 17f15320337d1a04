#include <bit>
#include <cmath>
#include <optional>

#include "node/types/operations/row_operations.h"
#include "node/types/sorted_set.h"

namespace ringcache {
namespace {

struct SortedSetRows {
  using View = SortedSet;
  static constexpr rdb::Kind kDumpedAs = rdb::Kind::kSortedSet;

  static std::optional<ScoredRow> Find(const SortedSet& set, std::string_view name) {
    const auto score = set.Score(name);
    return score ? std::optional(ScoredRow{name, *score}) : std::nullopt;
  }

  static void Write(FieldWriter fields, const ScoredRow& row) {
    fields.Text(row.name);
    fields.Fixed(row.score);
  }

  static void Load(SortedSet& set, FieldReader& fields) {
    const std::string_view name = fields.Text();
    const auto score = fields.Fixed<double>();
    FieldReader::Require(!std::isnan(score));
    set.Put(name, score);
  }

  static void CheckPacked(FieldReader& fields, size_t count) {
    FieldReader::Require(count <= SortedSet::kMaxPackedRows);
    for (; count > 0; --count) {
      fields.PackedText();
      const std::string_view score = fields.Bytes(fields.Fixed<uint8_t>());
      FieldReader::Require(score.size() == sizeof(double) ? !std::isnan(ringcache::Load<double>(score.data()))
                                                          : !score.empty() && score.size() < sizeof(double));
    }
  }

  static void Digest(DigestSum& sum, const ScoredRow& row) {
    sum.AddNumber(sum.AddText(sum.root(), row.name), std::bit_cast<uint64_t>(row.score));
  }

  static rdb::Item ToItem(const ScoredRow& row) { return {row.name, {}, row.score}; }

  static bool Restore(SortedSet& set, const rdb::Item& item) {
    const SortedSet::Place place = set.Locate(item.name);
    if (place.score()) return false;
    set.Put(place, item.score);
    return true;
  }
};

}  // namespace

const TypeOperations& SortedSetOperations() {
  static constexpr RowOperations<SortedSetRows> kOperations;
  return kOperations;
}

}  // namespace ringcache
