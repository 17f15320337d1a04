// What the sorted-set commands share among themselves and with geo.
#pragma once

#include <span>
#include <string_view>

#include "node/commands/collections.h"
#include "node/commands/result_budget.h"
#include "node/types/sorted_set.h"

namespace ringcache {

// Steps over the next argument if it is `word`, and then sets the flag.
inline bool TakeFlag(ArgReader& args, std::string_view word, bool& flag) {
  const bool taken = args.Take(word);
  flag |= taken;
  return taken;
}

// The options of ZADD.
struct AddOptions {
  bool only_new = false;
  bool only_existing = false;
  bool only_greater = false;
  bool only_less = false;
  bool count_changed = false;
  bool increment = false;
  bool scores_are_computed = false;  // so the journal must get them, and not the request

  // Reads the next word if it is one of those that GEOADD has too, and returns whether it was.
  bool ReadCommon(ArgReader& args) {
    return TakeFlag(args, "nx", only_new) || TakeFlag(args, "xx", only_existing) || TakeFlag(args, "ch", count_changed);
  }
};

// Does ZADD, and answers.
Status AddRows(Call& call, std::string_view key, const AddOptions& options, std::span<const ScoredRow> rows);

// How an array lists members: by name only, with a score after each name, or as pairs.
enum class RowShape : uint8_t { kName, kFlat, kPair };

inline RowShape ShapeOfRows(const Reply& reply, bool with_scores) {
  if (!with_scores) return RowShape::kName;
  return reply.resp3() ? RowShape::kPair : RowShape::kFlat;
}

inline void WriteRowsHeader(Reply& reply, RowShape shape, size_t rows) {
  reply.Array(shape == RowShape::kFlat ? 2 * rows : rows);
}

inline void WriteRow(Reply& reply, RowShape shape, const ScoredRow& row) {
  if (shape == RowShape::kPair) reply.Array(2);
  reply.Bulk(row.name);
  if (shape != RowShape::kName) reply.Double(row.score);
}

// Adds a row to a result. Returns whether there is room for more.
inline bool AddToResult(Draft<SortedSet>& result, const ScoredRow& row, ResultBudget& budget) {
  result.Mutate().Put(row.name, row.score);
  return budget.Add(packing::StringSize(row.name) + sizeof(row.score));
}

}  // namespace ringcache
