// Sorted sets: the commands for a range of ranks, scores or names. Each range is first turned into ranks.
#include <cmath>
#include <cstdlib>
#include <string>

#include "node/commands/sorted_set.h"

namespace ringcache::commands {
namespace {

enum class By : uint8_t { kRank, kScore, kName };

// One end of a range. Which fields count depends on the kind of range.
struct Bound {
  int64_t rank = 0;
  double score = 0;
  std::string_view name;
  int infinite = 0;  // the sign of "-" or "+", which lie beyond all names
  bool exclusive = false;

  Status ParseScore(std::string_view text) {
    exclusive = text.starts_with('(');
    if (exclusive) text.remove_prefix(1);
    if (ParseDouble(text, score)) return {};
    // Here Redis takes all that strtod does: an empty text, leading spaces, a value out of range.
    const std::string terminated(text);
    char* end = nullptr;
    score = std::strtod(terminated.c_str(), &end);
    return *end == '\0' && !std::isnan(score) ? Status() : Error::kScoreRange;
  }

  Status ParseName(std::string_view text) {
    exclusive = text.starts_with('(');
    if (exclusive || text.starts_with('[')) {
      name = text.substr(1);
    } else if (text == "-" || text == "+") {
      infinite = text == "+" ? 1 : -1;
    } else {
      return Error::kNameRange;
    }
    return {};
  }

  Status Parse(By by, std::string_view text) {
    if (by == By::kRank) return ParseInteger(text, rank) ? Status() : Error::kNotInteger;
    return by == By::kScore ? ParseScore(text) : ParseName(text);
  }

  size_t CountBelow(const SortedSet& set, By by, bool or_equal) const {
    if (by == By::kScore) return set.CountBelowScore(score, or_equal);
    if (infinite != 0) return infinite > 0 ? set.size() : 0;
    return set.CountBelowName(name, or_equal);
  }
};

struct RangeQuery {
  By by = By::kRank;
  bool reverse = false;
  int64_t offset = 0;
  int64_t limit = -1;  // any negative one is none
  bool with_scores = false;
  Bound low;
  Bound high;

  // A reversed range of scores or names starts with its high end.
  Status ParseBounds(ArgList bounds) {
    const bool swapped = reverse && by != By::kRank;
    RETURN_IF_ERROR(low.Parse(by, bounds[swapped ? 1 : 0]));
    return high.Parse(by, bounds[swapped ? 0 : 1]);
  }

  // Reads the bounds and the options. Only ZRANGE and ZRANGESTORE let the options choose kind and direction.
  Status Read(ArgReader& args, bool choose, bool may_have_scores) {
    const ArgList bounds = args.Next(2);
    while (!args.empty()) {
      if (may_have_scores && args.Take("withscores")) {
        with_scores = true;
      } else if (args.Take("limit", 2)) {
        offset = args.Integer();
        limit = args.Integer();
      } else if (choose && !reverse && args.Take("rev")) {
        reverse = true;
      } else if (choose && by == By::kRank) {
        by = args.Either("byscore", "bylex") ? By::kScore : By::kName;
      } else {
        return Error::kSyntax;
      }
    }
    RETURN_IF_ERROR(args.status());
    if (limit != -1 && by == By::kRank) return Error::kLimitByRank;
    if (with_scores && by == By::kName) return Error::kScoresByName;
    return ParseBounds(bounds);
  }

  IndexRange RanksIn(const SortedSet& set) const {
    if (by == By::kRank) {
      const IndexRange ranks = IndexRange::Within(set.size(), low.rank, high.rank);
      return reverse ? IndexRange{set.size() - ranks.end, set.size() - ranks.begin} : ranks;
    }
    const size_t begin = low.CountBelow(set, by, low.exclusive);
    const size_t end = high.CountBelow(set, by, !high.exclusive);
    // As unsigned numbers, a negative offset skips everything and a negative limit takes everything.
    const auto skipped = static_cast<size_t>(offset);
    if (end <= begin || skipped >= end - begin) return {};
    const size_t count = std::min(static_cast<size_t>(limit), end - begin - skipped);
    return reverse ? IndexRange{end - skipped - count, end - skipped}
                   : IndexRange{begin + skipped, begin + skipped + count};
  }
};

Status ListRange(Call& call, RangeQuery range, bool choose = false) {
  const auto key = call.args.Text();
  RETURN_IF_ERROR(range.Read(call.args, choose, true));
  const auto set = call.db.Read<SortedSet>(key);
  RETURN_IF_ERROR(set.status());
  const IndexRange ranks = range.RanksIn(*set);
  const RowShape shape = ShapeOfRows(call.reply, range.with_scores);
  WriteRowsHeader(call.reply, shape, ranks.size());
  set->ForEach(ranks.begin, ranks.end, range.reverse, [&](const ScoredRow& row) { WriteRow(call.reply, shape, row); });
  return {};
}

Status CountRange(Call& call, RangeQuery range) {
  const auto key = call.args.Text();
  RETURN_IF_ERROR(range.ParseBounds(call.args.Rest()));
  const auto set = call.db.Read<SortedSet>(key);
  RETURN_IF_ERROR(set.status());
  return call.reply.Count(range.RanksIn(*set).size());
}

Status EraseRange(Call& call, RangeQuery range) {
  const auto key = call.args.Text();
  RETURN_IF_ERROR(range.ParseBounds(call.args.Rest()));
  auto set = call.db.Edit<SortedSet>(key);
  RETURN_IF_ERROR(set.status());
  const IndexRange ranks = range.RanksIn(*set);
  if (ranks.size() == 0) return call.reply.Count(0);
  set.Mutate().EraseRanks(ranks.begin, ranks.end);
  // Where scores differ the names are not in order, and what the search finds depends on the shape of this copy's tree.
  if (range.by == By::kName) {
    const IntegerText first(static_cast<int64_t>(ranks.begin));
    const IntegerText last(static_cast<int64_t>(ranks.end - 1));
    call.db.keyspace().Restate(set.cell().slot(), {{"zremrangebyrank", key, first, last}});
  }
  return call.reply.Count(ranks.size());
}

}  // namespace

Status ZRange(Call& call) { return ListRange(call, {}, true); }

Status ZRevRange(Call& call) { return ListRange(call, {.reverse = true}); }

Status ZRangeByScore(Call& call) { return ListRange(call, {.by = By::kScore}); }

Status ZRevRangeByScore(Call& call) { return ListRange(call, {.by = By::kScore, .reverse = true}); }

Status ZRangeByLex(Call& call) { return ListRange(call, {.by = By::kName}); }

Status ZRevRangeByLex(Call& call) { return ListRange(call, {.by = By::kName, .reverse = true}); }

Status ZRangeStore(Call& call) {
  const auto target_key = call.args.Text();
  const auto source_key = call.args.Text();
  RangeQuery range;
  RETURN_IF_ERROR(range.Read(call.args, true, false));
  const auto set = call.db.Read<SortedSet>(source_key);
  RETURN_IF_ERROR(set.status());
  const IndexRange ranks = range.RanksIn(*set);
  Draft<SortedSet> result(call.db.keyspace());
  ResultBudget budget(call, {&source_key, 1});
  set->ForEachWhile(ranks.begin, ranks.end, [&](const ScoredRow& row) { return AddToResult(result, row, budget); });
  return StoreDraft(call, target_key, result, budget);
}

Status ZCount(Call& call) { return CountRange(call, {.by = By::kScore}); }

Status ZLexCount(Call& call) { return CountRange(call, {.by = By::kName}); }

Status ZRemRangeByRank(Call& call) { return EraseRange(call, {.by = By::kRank}); }

Status ZRemRangeByScore(Call& call) { return EraseRange(call, {.by = By::kScore}); }

Status ZRemRangeByLex(Call& call) { return EraseRange(call, {.by = By::kName}); }

}  // namespace ringcache::commands
