// Strings as rows of bits.
#include <algorithm>
#include <functional>

#include "node/commands/call.h"
#include "node/commands/result_budget.h"
#include "node/commands/string_parts.h"
#include "node/types/bits.h"
#include "node/types/string.h"

namespace ringcache::commands {
namespace {

uint64_t ReadBitOffset(ArgReader& args) {
  return args.IntegerIn(0, 8 * kMaxBulkSize - 1, Error::kBitOffset, Error::kBitOffset);
}

// A range of bytes or bits, as a command gives it.
struct Range {
  int64_t first = 0;
  int64_t last = -1;
  bool in_bits = false;

  // The first bit and the one after the last.
  std::pair<uint64_t, uint64_t> BitsOf(std::string_view bytes) {
    const int64_t scale = in_bits ? 1 : 8;
    if (!ClampStringRange(first, last, std::ssize(bytes) * 8 / scale)) return {};
    return {first * scale, (last + 1) * scale};
  }
};

// A word at a time, which the compiler widens further.
template <class Operation>
void Combine(std::span<char> result, std::string_view source, Operation operation) {
  size_t i = 0;
  for (; i + 8 <= source.size(); i += 8)
    Store(&result[i], operation(Load<uint64_t>(&result[i]), Load<uint64_t>(&source[i])));
  for (; i < source.size(); ++i) result[i] = static_cast<char>(operation(result[i], source[i]));
}

}  // namespace

Status GetBit(Call& call) {
  const auto key = call.args.Text();
  const uint64_t offset = ReadBitOffset(call.args);
  RETURN_IF_ERROR(call.args.Finish());
  const auto string = call.db.Read<String>(key);
  RETURN_IF_ERROR(string.status());
  return call.reply.Count(bits::Read(string->Get(), offset, 1));
}

Status SetBit(Call& call) {
  const auto key = call.args.Text();
  const uint64_t offset = ReadBitOffset(call.args);
  const uint64_t value = call.args.IntegerIn(0, 1, Error::kBitValue, Error::kBitValue);
  RETURN_IF_ERROR(call.args.Finish());
  const size_t size = offset / 8 + 1;
  RETURN_IF_ERROR(PrepareToExtend(call, key, size));

  auto string = call.db.Edit<String>(key);
  RETURN_IF_ERROR(string.status());
  const uint64_t old = bits::Read(string->Get(), offset, 1);
  if (old != value || size > string->size()) bits::Write(string.Mutate().Extend(size), offset, 1, value);
  return call.reply.Count(old);
}

Status BitCount(Call& call) {
  const auto string = call.db.Read<String>(call.args.Text());
  RETURN_IF_ERROR(string.status());
  if (!string.exists()) return call.reply.Integer(0);
  Range range;
  if (call.args.size() == 2 || call.args.size() == 3) {
    range = {call.args.Integer(), call.args.Integer()};
    RETURN_IF_ERROR(call.args.status());
    if (range.first < 0 && range.first > range.last) return call.reply.Integer(0);
    range.in_bits = !call.args.empty() && call.args.Either("bit", "byte");
  }
  RETURN_IF_ERROR(call.args.Finish());
  const auto [begin, end] = range.BitsOf(string->Get());
  return call.reply.Count(bits::Count(string->Get(), begin, end));
}

Status BitPos(Call& call) {
  const auto key = call.args.Text();
  const bool value = call.args.IntegerIn(0, 1, Error::kBitArgument) == 1;
  RETURN_IF_ERROR(call.args.status());
  const auto string = call.db.Read<String>(key);
  RETURN_IF_ERROR(string.status());
  if (!string.exists()) return call.reply.Integer(value ? -1 : 0);
  if (call.args.size() > 3) return Error::kSyntax;

  Range range;
  if (!call.args.empty()) range.first = call.args.Integer();
  // Redis reports a wrong unit ahead of a wrong end.
  const bool end_given = !call.args.empty();
  const std::string_view last = end_given ? call.args.Text() : "-1";
  range.in_bits = !call.args.empty() && call.args.Either("bit", "byte");
  RETURN_IF_ERROR(call.args.Finish());
  if (!ParseInteger(last, range.last)) return Error::kNotInteger;

  const auto [begin, end] = range.BitsOf(string->Get());
  if (const auto found = bits::FindFirst(string->Get(), value, begin, end)) return call.reply.Count(*found);
  // With no end given, the string goes on with zeros.
  if (!value && !end_given && begin != end) return call.reply.Count(end);
  return call.reply.Integer(-1);
}

Status BitOp(Call& call) {
  const std::string operation = ToLower(call.args.Text());
  const auto target_key = call.args.Text();
  const ArgList keys = call.args.Rest();
  if (operation != "and" && operation != "or" && operation != "xor" && operation != "not") return Error::kSyntax;
  if (operation == "not" && keys.size() != 1) return Error::kBitNotSources;

  const auto longest_source = [&](size_t& size) -> Status {
    size = 0;
    for (const std::string_view key : keys) {
      const auto source = call.db.Peek<String>(key);
      RETURN_IF_ERROR(source.status());
      size = std::max(size, source->size());
    }
    return {};
  };
  size_t size = 0;
  RETURN_IF_ERROR(longest_source(size));
  RETURN_IF_ERROR(call.memory.MakeRoom(size));
  RETURN_IF_ERROR(longest_source(size));  // that may have evicted one

  Draft<String> draft(call.db.keyspace());
  if (size > 0) {
    const std::span<char> result(draft.Mutate().Overwrite(size, kNoDeadline), size);
    std::ranges::fill(result, operation == "and" || operation == "not" ? '\xff' : '\0');
    for (const std::string_view key : keys) {
      const std::string_view source = call.db.Read<String>(key)->Get();
      if (operation == "and") {
        Combine(result, source, std::bit_and());
        std::ranges::fill(result.subspan(source.size()), '\0');
      } else {
        if (operation == "or") {
          Combine(result, source, std::bit_or());
        } else {
          Combine(result, source, std::bit_xor());
        }
      }
    }
  }
  ResultBudget budget(call, keys);
  budget.Add(size);
  return StoreDraft(call, target_key, draft, budget);
}

}  // namespace ringcache::commands
