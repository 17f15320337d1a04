// The commands that run on one part with values lent by the others. One that writes runs where it writes. A read runs
// where most of its bytes are.
#include <algorithm>
#include <map>
#include <set>

#include "common/commands/slot_need.h"
#include "common/resp/reply_reader.h"
#include "router/routing/cross_shard/flows.h"

namespace ringcache {
namespace {

// Keys with their slots, each once.
using KeySet = std::set<std::pair<std::string, SlotId>>;

KeySet NamedKeys(const Step& step, bool sources_only) {
  KeySet keys;
  step.request().command->keys.ForEach(step.request().args, [&](std::string_view key, const KeyRun& run) {
    if (!sources_only || &run == step.request().command->keys.runs.data()) keys.emplace(key, step.SlotOf(key));
  });
  return keys;
}

// The slot that it writes to, if it has a destination.
std::optional<SlotId> DestinationOf(const Step& step) {
  const Request& request = step.request();
  if (const auto other = SlotInOtherDatabase(request, step.database())) return other;
  if (!request.command->Has(kWrite)) return std::nullopt;
  const auto& [first, second] = request.command->keys.runs;
  const bool source_first = second.use != KeyUse::kRead;
  const KeyPositions at = (source_first ? second : first).Locate(request.args);
  return at.begin < at.end ? std::optional(step.SlotOf(request.args[at.begin])) : std::nullopt;
}

SlotId DatabaseSlot(const Step& step) { return step.database() == 0 ? kManySlots : PinnedSlot(step.database()); }

// Calls then(lent) once the keys that `part` lacks have been lent, with those added to `lent`.
void Borrow(Step& step, size_t part, KeySet keys, std::string lent, std::function<void(std::string&)> then) {
  std::erase_if(keys, [&](const auto& key) { return step.phase().PartOf(key.second) == part; });
  if (keys.empty()) return then(lent);
  for (const auto& [key, slot] : keys) step.Look(link::Operation::kLend, slot, key);
  step.Then(
      [&step, keys = std::move(keys), lent = std::move(lent), then = std::move(then)](Step::Results& values) mutable {
        Buffer more;
        Reply words(more, Protocol::kResp2);
        for (auto value = values.begin(); const auto& [key, slot] : keys) {
          if (IsError(*value)) return step.ReplyWith(*value);
          if (lent.size() + more.size() + value->size() > link::kMostLentBytes)
            return step.Fail(Error::kTooLargeToLend);
          words.Bulk(key);
          words.Bulk(std::exchange(*value++, {}));
        }
        then(lent.append(more.view()));
      });
}

// RENAME and MOVE run a second time at the source, and take it away there, once the destination has the value.
void RunOnPart(Step& step, size_t part, const std::string& lent) {
  const Request& request = step.request();
  const CommandId id = request.command->id;
  const bool moves = id == CommandId::kRename || id == CommandId::kRenameNx || id == CommandId::kMove;
  const size_t source = moves ? step.phase().PartOf(step.SlotOf(request.args[1])) : part;
  step.Add(part, link::Operation::kBorrow, DatabaseSlot(step), source != part, request.bytes, lent);
  if (source == part) return;
  step.Then([&step, source](Step::Results& results) {
    if (results[0] == "+OK\r\n" || results[0] == ":1\r\n")
      step.Add(source, link::Operation::kBorrow, DatabaseSlot(step), false, step.request().bytes);
    step.ReplyWith(results[0]);
  });
}

// A SORT that only fetches by the patterns shows which keys they name.
void BorrowForPatterns(Step& step, size_t part, const std::string& lent,
                       const std::vector<std::string_view>& patterns) {
  const std::string_view key = step.request().args[1];
  std::vector<std::string_view> words{"sort_ro", key, "by", "nosort"};
  for (const std::string_view pattern : patterns) words.insert(words.end(), {"get", pattern});
  step.Add(part, link::Operation::kDiscover, kManySlots, true, EncodeRequest(words), lent);
  step.Then([&step, part, lent, key](Step::Results& results) {
    KeySet keys;
    for (ReplyReader names(results[0]); !IsError(results[0]) && !names.rest().empty();) {
      if (const std::string_view name = names.Bulk(); name != key) keys.emplace(name, KeySlot(name));
    }
    Borrow(step, part, std::move(keys), lent, [&step, part](std::string& all) { RunOnPart(step, part, all); });
  });
}

void BorrowAndRun(Step& step, size_t part) {
  // MOVE and COPY may have one name in two databases. Otherwise the destination is on that part, and is not lent.
  const bool sources_only = SlotInOtherDatabase(step.request(), step.database()).has_value();
  Borrow(step, part, NamedKeys(step, sources_only), {}, [&step, part](std::string& lent) {
    const auto patterns =
        SortPatternsOutside(step.request(), DestinationOf(step).value_or(step.SlotOf(step.request().args[1])));
    if (patterns.empty()) return RunOnPart(step, part, lent);
    BorrowForPatterns(step, part, lent, patterns);
  });
}

}  // namespace

void PlanBorrowing(Step& step) {
  if (const auto destination = DestinationOf(step)) return BorrowAndRun(step, step.phase().PartOf(*destination));
  const KeySet keys = NamedKeys(step, false);
  const size_t first = step.phase().PartOf(keys.begin()->second);
  if (std::ranges::all_of(keys, [&](const auto& key) { return step.phase().PartOf(key.second) == first; }))
    return BorrowAndRun(step, first);
  for (const auto& [key, slot] : keys) step.Look(link::Operation::kSize, slot, key);
  step.Then([&step, keys](Step::Results& sizes) {
    std::map<size_t, int64_t> bytes;  // by part
    for (auto size = sizes.begin(); const auto& [key, slot] : keys)
      bytes[step.phase().PartOf(slot)] += ReplyReader(*size++).Number();
    BorrowAndRun(step, std::ranges::max_element(bytes, {}, [](const auto& part) { return part.second; })->first);
  });
}

}  // namespace ringcache
