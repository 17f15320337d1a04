// A sorted set: members with distinct names, in the order of their scores and then of their names. A score is never
// NaN, and -0 is kept as 0.
//
// A small one is a count byte and its rows in order, packed with its key. A row is the name as a packed string, a byte
// for the width of the score, and the score: 8 bytes of a double, or fewer of an integer. Past 128 rows or 4 KiB it
// becomes a ScoreTable. A row's name ends with the next change.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "node/store/cell.h"
#include "node/types/score_table.h"

namespace ringcache {

struct ScoredRow {
  std::string_view name;
  double score = 0;

  bool operator<(const ScoredRow& other) const {
    return score != other.score ? score < other.score : name < other.name;
  }
};

class SortedSet {
 public:
  static constexpr Type kType = Type::kSortedSet;
  static constexpr size_t kMaxPackedRows = 128;

  // Where a name is, or that it is missing. It ends with the next change.
  class Place {
   public:
    std::optional<double> score() const { return found_ ? std::optional(score_) : std::nullopt; }

   private:
    friend class SortedSet;

    std::string_view name_;
    double score_ = 0;
    bool found_ = false;
    ScoredMember* member_ = nullptr;  // in the big form
    size_t offset_ = 1;               // these three in the packed form
    size_t size_ = 0;
    size_t rank_ = 0;
  };

  explicit SortedSet(Cell& cell) : cell_(cell) {}

  size_t size() const {
    if (cell_.is_big()) return table().order().size();
    return cell_.exists() ? static_cast<uint8_t>(cell_.packed()[0]) : 0;
  }
  bool empty() const { return size() == 0; }

  Place Locate(std::string_view name) const;
  std::optional<double> Score(std::string_view name) const { return Locate(name).score(); }
  bool Contains(std::string_view name) const { return Score(name).has_value(); }

  // The name must have been found.
  size_t Rank(const Place& place) const { return cell_.is_big() ? table().order().Rank(*place.member_) : place.rank_; }

  // How many members are below the bound, or also at it. Names are in order only if all scores are equal.
  size_t CountBelowScore(double score, bool or_equal) const;
  size_t CountBelowName(std::string_view name, bool or_equal) const;

  // The name must not point into this set.
  void Put(const Place& place, double score);
  void Put(std::string_view name, double score) { Put(Locate(name), score); }

  // Returns whether the name was there.
  bool Erase(std::string_view name);
  void EraseRanks(size_t begin, size_t end);

  // Calls visit(ScoredRow) for the ranks from `begin` up to `end`, or from the last of them down.
  template <class Visit>
  void ForEach(size_t begin, size_t end, bool reverse, Visit visit) const {
    if (cell_.is_big()) {
      return table().order().ForEach(begin, end, reverse, [&](const ScoredMember& member) { visit(RowOf(member)); });
    }
    if (begin >= end) return;
    const char* at = SkipRows(FirstRow(), begin);
    if (!reverse) {
      for (size_t i = begin; i < end; ++i) visit(ReadRow(at));
      return;
    }
    std::array<const char*, kMaxPackedRows> starts;
    for (size_t i = begin; i < end; ++i, at = SkipRows(at, 1)) starts[i] = at;
    while (end > begin) visit(ReadRow(starts[--end]));
  }

  template <class Visit>
  void ForEach(Visit visit) const {
    ForEach(0, size(), false, visit);
  }

  // Upwards, until `visit` returns false.
  template <class Visit>
  void ForEachWhile(size_t begin, size_t end, Visit visit) const {
    bool more = true;
    for (; more && begin < end; begin += kMaxPackedRows) {
      ForEach(begin, std::min(begin + kMaxPackedRows, end), false,
              [&](const ScoredRow& row) { more = more && visit(row); });
    }
  }

  // As a Dictionary's.
  template <class Visit>
  uint64_t Scan(uint64_t cursor, size_t count, Visit visit) const {
    if (cell_.is_big()) return table().Scan(cursor, count, [&](const ScoredMember& member) { visit(RowOf(member)); });
    ForEach(visit);
    return 0;
  }

  // It must not be empty.
  ScoredRow Pick(Random& random) const;

 private:
  static constexpr size_t kMaxPackedBytes = 4 << 10;

  static ScoredRow RowOf(const ScoredMember& member) { return {member.name(), member.score()}; }

  // A short score is read with the bytes before it, which the entry always has, as one load.
  static double ReadScore(const char*& at) {
    const int width = static_cast<uint8_t>(*at);
    at += 1 + width;
    if (width == sizeof(double)) return Load<double>(at - 8);
    return static_cast<double>(Load<int64_t>(at - 8) >> (64 - 8 * width));
  }
  static ScoredRow ReadRow(const char*& at) { return {packing::ReadString(at), ReadScore(at)}; }
  static const char* SkipRows(const char* at, size_t count) {
    for (; count > 0; --count) ReadRow(at);
    return at;
  }

  ScoreTable& table() const { return cell_.big<ScoreTable>(); }
  const char* FirstRow() const { return cell_.packed().data() + 1; }
  template <class Test>
  size_t CountPackedWhile(Test test) const;
  bool PutPacked(const Place& place, double score);
  void ErasePacked(size_t offset, size_t bytes, size_t rows);

  Cell& cell_;
};

}  // namespace ringcache
