// The commands that store a whole string, and those that share SET's options.
#include <optional>

#include "node/commands/call.h"
#include "node/commands/deadline.h"
#include "node/types/string.h"

namespace ringcache::commands {
namespace {

// EX, PX, EXAT and PXAT, or one word that stands in their place. One may be repeated, but not mixed with another.
class TtlOption {
 public:
  TtlOption() = default;
  TtlOption(DeadlineForm form, std::string_view amount) : form_(form), amount_(amount) {}

  bool given() const { return form_.has_value(); }
  bool word_given() const { return word_given_; }

  bool Take(ArgReader& args, std::string_view word) {
    static constexpr std::pair<std::string_view, DeadlineForm> kForms[] = {
        {"ex", kInSeconds}, {"px", kInMillis}, {"exat", kAtSecond}, {"pxat", kAtMilli}};
    for (const auto& [name, form] : kForms) {
      if (word_given_ || form_.value_or(form) != form || !args.Take(name, 1)) continue;
      *this = {form, args.Text()};
      return true;
    }
    if (given() || !args.Take(word)) return false;
    return word_given_ = true;
  }

  Status ToDeadline(UnixMillis now, UnixMillis& deadline) const {
    if (!form_) return {};
    int64_t amount = 0;
    if (!ParseInteger(amount_, amount)) return Error::kNotInteger;
    const auto converted = form_->ToDeadline(amount, now);
    if (amount <= 0 || !converted) return Error::kInvalidExpireTime;
    deadline = *converted;
    return {};
  }

 private:
  std::optional<DeadlineForm> form_;
  std::string_view amount_;
  bool word_given_ = false;
};

struct Condition {
  enum class Kind : uint8_t { kNone, kAbsent, kPresent, kEqual, kUnequal };

  Kind kind = Kind::kNone;
  std::string_view value;

  bool compares() const { return kind >= Kind::kEqual; }

  bool TakeComparison(ArgReader& args) {
    return Take(args, "ifeq", Kind::kEqual) || Take(args, "ifne", Kind::kUnequal);
  }
  bool TakeAny(ArgReader& args) {
    return Take(args, "nx", Kind::kAbsent) || Take(args, "xx", Kind::kPresent) || TakeComparison(args);
  }

  // To compare, the key must be a string or absent.
  bool Holds(const Reader<String>& string) const {
    if (compares()) return (string->Find() == value) == (kind == Kind::kEqual);
    return kind == Kind::kNone || string.exists() == (kind == Kind::kPresent);
  }

 private:
  bool Take(ArgReader& args, std::string_view word, Kind wanted) {
    const bool has_value = wanted >= Kind::kEqual;
    if ((kind != Kind::kNone && kind != wanted) || !args.Take(word, has_value ? 1 : 0)) return false;
    kind = wanted;
    if (has_value) value = args.Text();
    return true;
  }
};

// A conditional write that creates a key protects it from eviction. One that changes a key, as when a lock is
// extended, leaves that as it was. A plain write ends it.
void Store(Editor<String>& string, std::string_view value, UnixMillis deadline, bool conditional) {
  const bool created = !string.exists();
  string.Mutate(Event::kSet).Set(value, deadline);
  if (created || !conditional) string.MutateKey().SetProtected(conditional);
}

Status SetWithTtl(Call& call, DeadlineForm form) {
  const auto key = call.args.Text();
  UnixMillis deadline = kNoDeadline;
  RETURN_IF_ERROR(TtlOption(form, call.args.Text()).ToDeadline(call.db.now(), deadline));
  auto string = call.db.Edit<String>(key);
  Store(string, call.args.Text(), deadline, false);
  string.MutateKey(Event::kExpire);
  return call.reply.Ok();
}

// With `conditional`, stores nothing if any of the keys exists.
bool StorePairs(Call& call, bool conditional) {
  const ArgList pairs = call.args.Rest();
  bool any_exists = false;
  if (conditional)
    call.db.ForEachKey(pairs, 2, [&](size_t i) { any_exists |= call.db.Peek<AnyType>(pairs[i]).exists(); });
  if (any_exists) return false;
  call.db.ForEachKey(pairs, 2, [&](size_t i) {
    auto string = call.db.Edit<String>(pairs[i]);
    Store(string, pairs[i + 1], kNoDeadline, conditional);
  });
  return true;
}

Status DeleteIf(Call& call, std::string_view key, const Condition& condition) {
  auto string = call.db.Edit<String>(key);
  if (condition.compares()) {
    RETURN_IF_ERROR(string.status());
  }
  const bool deleted = string.exists() && condition.Holds(string);
  if (deleted || !string.exists()) string.MutateKey().Remove();
  return call.reply.Integer(deleted ? 1 : 0);
}

}  // namespace

Status Set(Call& call) {
  const auto key = call.args.Text();
  const auto value = call.args.Text();
  TtlOption ttl;
  Condition condition;
  bool get = false;
  while (!call.args.empty()) {
    if (ttl.Take(call.args, "keepttl") || condition.TakeAny(call.args)) continue;
    if (!call.args.Take("get")) return Error::kSyntax;
    get = true;
  }
  UnixMillis deadline = kNoDeadline;
  RETURN_IF_ERROR(ttl.ToDeadline(call.db.now(), deadline));

  auto string = get ? call.db.ReadAndEdit<String>(key) : call.db.Edit<String>(key);
  if (get || condition.compares()) {
    RETURN_IF_ERROR(string.status());
  }
  if (get) call.reply.BulkOrNull(string->Find());
  if (!condition.Holds(string)) {
    if (get) return Written();
    return call.reply.Null();
  }

  if (ttl.given() && deadline < call.db.now()) {
    string.MutateKey().Remove();
  } else {
    Store(string, value, ttl.word_given() ? string.cell().deadline() : deadline,
          condition.kind != Condition::Kind::kNone);
  }
  if (ttl.given() && string.exists()) string.MutateKey(Event::kExpire);
  if (get) return Written();
  return call.reply.Ok();
}

Status SetEx(Call& call) { return SetWithTtl(call, kInSeconds); }

Status PSetEx(Call& call) { return SetWithTtl(call, kInMillis); }

Status SetNx(Call& call) { return call.reply.Integer(StorePairs(call, true) ? 1 : 0); }

Status MSet(Call& call) {
  if (call.args.size() % 2 != 0) return Error::kArity;
  StorePairs(call, false);
  return call.reply.Ok();
}

Status MSetNx(Call& call) { return call.args.size() % 2 != 0 ? Error::kArity : SetNx(call); }

Status GetSet(Call& call) {
  auto string = call.db.ReadAndEdit<String>(call.args.Text());
  RETURN_IF_ERROR(string.status());
  call.reply.BulkOrNull(string->Find());
  Store(string, call.args.Text(), kNoDeadline, false);
  return {};
}

Status GetEx(Call& call) {
  const auto key = call.args.Text();
  TtlOption ttl;
  while (!call.args.empty()) {
    if (!ttl.Take(call.args, "persist")) return Error::kSyntax;
  }
  auto string = call.db.ReadAndEdit<String>(key);
  RETURN_IF_ERROR(string.status());
  if (!string.exists()) return call.reply.Null();
  UnixMillis deadline = kNoDeadline;
  RETURN_IF_ERROR(ttl.ToDeadline(call.db.now(), deadline));

  call.reply.Bulk(string->Get());
  if (ttl.given() && deadline <= call.db.now()) {
    string.MutateKey().Remove();
  } else if (ttl.given() || (ttl.word_given() && string.cell().entry().has_deadline())) {
    string.MutateKey(ttl.given() ? Event::kExpire : Event::kPersist).SetDeadline(deadline);
  }
  return {};
}

Status DelEx(Call& call) {
  const auto key = call.args.Text();
  if (!call.args.empty() && call.args.size() != 2) return Error::kArity;
  Condition condition;
  condition.TakeComparison(call.args);
  RETURN_IF_ERROR(call.args.Finish());
  return DeleteIf(call, key, condition);
}

Status DelIfEq(Call& call) {
  const auto key = call.args.Text();
  return DeleteIf(call, key, {Condition::Kind::kEqual, call.args.Text()});
}

}  // namespace ringcache::commands
