#include "node/types/sorted_set.h"

#include <bit>
#include <cmath>
#include <cstring>

namespace ringcache {
namespace {

// A score as a row holds it: the low `width` bytes of `bits`.
struct PackedScore {
  explicit PackedScore(double score) : bits(std::bit_cast<int64_t>(score)) {
    if (std::fabs(score) >= 0x1p54 || static_cast<double>(static_cast<int64_t>(score)) != score) return;
    bits = static_cast<int64_t>(score);
    width = std::bit_width(static_cast<uint64_t>(bits < 0 ? ~bits : bits)) / 8 + 1;
  }

  int64_t bits;
  size_t width = sizeof(double);
};

}  // namespace

SortedSet::Place SortedSet::Locate(std::string_view name) const {
  Place place;
  place.name_ = name;
  if (cell_.is_big()) {
    place.member_ = table().Find(name);
    place.found_ = place.member_ != nullptr;
    if (place.found_) place.score_ = place.member_->score();
  } else if (cell_.exists()) {
    const std::string_view packed = cell_.packed();
    place.offset_ = packed.size();
    size_t rank = 0;
    for (const char* at = FirstRow(); at != packed.end(); ++rank) {
      const char* const start = at;
      const bool found = packing::ReadAndMatch(at, name);
      const double score = ReadScore(at);
      if (!found) continue;
      place.found_ = true;
      place.score_ = score;
      place.offset_ = start - packed.data();
      place.size_ = at - start;
      place.rank_ = rank;
      break;
    }
  }
  return place;
}

template <class Test>
size_t SortedSet::CountPackedWhile(Test test) const {
  const size_t rows = size();
  size_t count = 0;
  for (const char* at = FirstRow(); count < rows && test(ReadRow(at));) ++count;
  return count;
}

size_t SortedSet::CountBelowScore(double score, bool or_equal) const {
  const auto below = [=](double other) { return or_equal ? other <= score : other < score; };
  if (!cell_.is_big()) return CountPackedWhile([&](const ScoredRow& row) { return below(row.score); });
  return table().order().CountWhile([&](double other, const ScoredMember*) { return below(other); });
}

size_t SortedSet::CountBelowName(std::string_view name, bool or_equal) const {
  const auto below = [=](std::string_view other) { return or_equal ? other <= name : other < name; };
  if (!cell_.is_big()) return CountPackedWhile([&](const ScoredRow& row) { return below(row.name); });
  return table().order().CountWhile([&](double, const ScoredMember* member) { return below(member->name()); });
}

// Returns false, with nothing changed, if the row does not fit.
bool SortedSet::PutPacked(const Place& place, double score) {
  const ScoredRow row{place.name_, score};
  const PackedScore packed_score(score);
  const size_t row_size = packing::StringSize(row.name) + 1 + packed_score.width;
  const size_t count = size() + (place.found_ ? 0 : 1);
  const std::string_view old = cell_.packed();
  if (count > kMaxPackedRows || old.size() - place.size_ + row_size > kMaxPackedBytes) return false;

  // Where the row goes, counted without the one that it replaces.
  size_t offset = 1;
  for (const char* at = FirstRow(); offset < old.size() && ReadRow(at) < row;) offset = at - old.data();
  if (offset > place.offset_) offset -= place.size_;

  char* const packed = cell_.exists() ? cell_.Splice(kType, place.offset_, place.size_, row_size)
                                      : cell_.Assign(kType, 1 + row_size, kNoDeadline);
  if (offset < place.offset_) {
    std::memmove(packed + offset + row_size, packed + offset, place.offset_ - offset);
  } else {
    std::memmove(packed + place.offset_, packed + place.offset_ + row_size, offset - place.offset_);
  }
  packed[0] = static_cast<char>(count);
  char* const width = packing::WriteString(packed + offset, row.name);
  *width = static_cast<char>(packed_score.width);
  std::memcpy(width + 1, &packed_score.bits, packed_score.width);
  return true;
}

void SortedSet::Put(const Place& place, double score) {
  score += 0.0;  // turns -0 into 0
  if (cell_.is_big()) {
    table().BeforeRowChanges(place.name_);
    return place.found_ ? table().Rescore(place.member_, score) : table().Add(place.name_, score);
  }
  if (PutPacked(place, score)) return;
  auto big = std::make_unique<ScoreTable>();
  ForEach([&](const ScoredRow& row) {
    if (row.name != place.name_) big->Add(row.name, row.score);
  });
  big->Add(place.name_, score);
  cell_.Adopt(kType, std::move(big));
}

void SortedSet::ErasePacked(size_t offset, size_t bytes, size_t rows) {
  const size_t count = size() - rows;
  cell_.Splice(kType, offset, bytes, 0)[0] = static_cast<char>(count);
}

bool SortedSet::Erase(std::string_view name) {
  const Place place = Locate(name);
  if (!place.found_) return false;
  if (cell_.is_big()) {
    const size_t rank = Rank(place);
    EraseRanks(rank, rank + 1);
  } else {
    ErasePacked(place.offset_, place.size_, 1);
  }
  return true;
}

void SortedSet::EraseRanks(size_t begin, size_t end) {
  if (end - begin == size()) return cell_.Remove();
  if (cell_.is_big()) {
    if (table().snapshot_hook() != nullptr) [[unlikely]]
      ForEach(begin, end, false, [&](const ScoredRow& row) { table().BeforeRowChanges(row.name); });
    return table().EraseRanks(begin, end, cell_.keyspace().reaper());
  }
  const char* const first = SkipRows(FirstRow(), begin);
  ErasePacked(first - cell_.packed().data(), SkipRows(first, end - begin) - first, end - begin);
}

ScoredRow SortedSet::Pick(Random& random) const {
  const size_t rank = random.Below(size());
  if (cell_.is_big()) return RowOf(table().order().At(rank));
  const char* at = SkipRows(FirstRow(), rank);
  return ReadRow(at);
}

}  // namespace ringcache
