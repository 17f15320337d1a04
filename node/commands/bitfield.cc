// BITFIELD: integers of any width at any bit of a string.
#include <algorithm>
#include <optional>
#include <vector>

#include "node/commands/call.h"
#include "node/commands/string_parts.h"
#include "node/types/bits.h"
#include "node/types/string.h"

namespace ringcache::commands {
namespace {

enum class Overflow : uint8_t { kWrap, kSaturate, kFail };

struct FieldType {
  bool is_signed = false;
  int width = 1;

  int64_t FromBits(uint64_t bits) const {
    bits <<= 64 - width;
    return is_signed ? static_cast<int64_t>(bits) >> (64 - width) : static_cast<int64_t>(bits >> (64 - width));
  }

  std::optional<int64_t> Fit(__int128_t value, Overflow overflow) const {
    const __int128_t max = (__int128_t{1} << (is_signed ? width - 1 : width)) - 1;
    const __int128_t clamped = std::clamp(value, is_signed ? -max - 1 : 0, max);
    if (clamped == value || overflow == Overflow::kSaturate) return static_cast<int64_t>(clamped);
    return overflow == Overflow::kWrap ? std::optional(FromBits(static_cast<uint64_t>(value))) : std::nullopt;
  }
};

struct Step {
  enum class Kind : uint8_t { kGet, kSet, kAdd };

  Kind kind;
  Overflow overflow;
  FieldType type;
  uint64_t offset;
  int64_t operand;
};

FieldType ReadType(ArgReader& args) {
  const std::string_view text = args.Text();
  const bool is_signed = text.starts_with('i');
  int64_t width = 0;
  if ((is_signed || text.starts_with('u')) && ParseInteger(text.substr(1), width) && width >= 1 &&
      width <= (is_signed ? 64 : 63)) {
    return {is_signed, static_cast<int>(width)};
  }
  args.Fail(Error::kBitfieldType);
  return {};
}

// "#3" is the fourth field of this width.
uint64_t ReadOffset(ArgReader& args, int width) {
  const std::string_view text = args.Text();
  const bool in_fields = text.starts_with('#');
  int64_t offset = 0;
  if (!ParseInteger(text.substr(in_fields ? 1 : 0), offset) ||
      __builtin_mul_overflow(offset, in_fields ? width : 1, &offset) || offset < 0 || offset >= 8 * kMaxBulkSize) {
    args.Fail(Error::kBitOffset);
  }
  return offset;
}

std::vector<Step> ReadSteps(ArgReader& args) {
  std::vector<Step> steps;
  Overflow overflow = Overflow::kWrap;
  const auto add = [&](Step::Kind kind) {
    const FieldType type = ReadType(args);
    steps.push_back(
        {kind, overflow, type, ReadOffset(args, type.width), kind == Step::Kind::kGet ? 0 : args.Integer()});
  };
  while (!args.empty()) {
    if (args.Take("get", 2)) {
      add(Step::Kind::kGet);
    } else if (args.Take("set", 3)) {
      add(Step::Kind::kSet);
    } else if (args.Take("incrby", 3)) {
      add(Step::Kind::kAdd);
    } else if (!args.Take("overflow", 1)) {
      args.Fail(Error::kSyntax);
    } else if (args.Take("wrap")) {
      overflow = Overflow::kWrap;
    } else {
      overflow = args.Either("sat", "fail", Error::kBitfieldOverflowType) ? Overflow::kSaturate : Overflow::kFail;
    }
  }
  return steps;
}

Written Change(const Step& step, int64_t old, std::span<char> bytes, Reply& reply) {
  __int128_t value = step.operand;
  if (step.kind == Step::Kind::kAdd) {
    value += old;
  } else if (!step.type.is_signed) {
    value = static_cast<uint64_t>(step.operand);  // to Redis, -1 is too large for an unsigned field, not too small
  }
  const std::optional<int64_t> fitted = step.type.Fit(value, step.overflow);
  if (!fitted) return reply.Null();
  bits::Write(bytes, step.offset, step.type.width, *fitted);
  return reply.Integer(step.kind == Step::Kind::kAdd ? *fitted : old);
}

Status RunSteps(Call& call, bool may_write) {
  const auto key = call.args.Text();
  const std::vector<Step> steps = ReadSteps(call.args);
  RETURN_IF_ERROR(call.args.Finish());
  uint64_t written_size = 0;
  for (const Step& step : steps) {
    if (step.kind != Step::Kind::kGet) written_size = std::max(written_size, (step.offset + step.type.width + 7) / 8);
  }
  if (written_size > 0 && !may_write) return Error::kBitfieldReadOnly;
  RETURN_IF_ERROR(PrepareToExtend(call, key, written_size));

  auto string = written_size > 0 ? call.db.Edit<String>(key) : call.db.ReadAndEdit<String>(key);
  RETURN_IF_ERROR(string.status());
  const std::span<char> bytes = written_size > 0 ? string.Mutate().Extend(written_size) : std::span<char>();
  call.reply.Array(steps.size());
  for (const Step& step : steps) {
    const int64_t old = step.type.FromBits(bits::Read(string->Get(), step.offset, step.type.width));
    if (step.kind == Step::Kind::kGet) {
      call.reply.Integer(old);
    } else {
      Change(step, old, bytes, call.reply);
    }
  }
  return {};
}

}  // namespace

Status BitField(Call& call) { return RunSteps(call, true); }

Status BitFieldRo(Call& call) { return RunSteps(call, false); }

}  // namespace ringcache::commands
