// Writes one reply to the back of a buffer, in the shapes of RESP2 or RESP3.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include "common/base/buffer.h"
#include "common/base/numbers.h"
#include "common/base/status.h"

namespace ringcache {

enum class Protocol : uint8_t { kResp2 = 2, kResp3 = 3 };

inline constexpr size_t kMaxReplySize = 1 << 30;

// What every writer returns, so that a handler can end with `return reply.Ok()` and ignore the result elsewhere.
struct Written {
  constexpr operator Status() const { return {}; }
};

class Reply {
 public:
  Reply(Buffer& out, Protocol protocol) : out_(out), start_(out.size()), protocol_(protocol) {}

  bool resp3() const { return protocol_ == Protocol::kResp3; }
  void set_protocol(Protocol protocol) { protocol_ = protocol; }
  std::string_view bytes() const { return {out_.data() + start_, size()}; }
  size_t size() const { return out_.size() - start_; }

  // Strings past kMaxReplySize are dropped, and Finish turns the reply into an error. A loop whose length the client
  // chooses should stop here.
  bool too_big() const { return size() > limit_; }

  // Lowers that limit, for a read that can wait for memory and run again. If the reply passes it, Finish leaves it
  // empty, and `needed` is then at least how much it would have taken.
  void set_limit(size_t limit) { limit_ = std::min(limit, kMaxReplySize); }
  size_t needed() const { return needed_; }

  Written Ok() { return Raw("+OK\r\n"); }
  Written Simple(std::string_view text);
  Written Integer(int64_t value) { return Header(':', value); }
  Written Count(size_t value) { return Integer(static_cast<int64_t>(value)); }
  Written Double(double value) { return Decimal(DoubleText(value)); }
  Written Decimal(std::string_view text) { return resp3() ? Line(',', text) : Bulk(text); }  // a double, spelled out
  Written Null() { return Raw(resp3() ? std::string_view("_\r\n") : std::string_view("$-1\r\n")); }
  Written NullArray() { return Raw(resp3() ? std::string_view("_\r\n") : std::string_view("*-1\r\n")); }
  Written Verbatim(std::string_view text);

  Written Bulk(std::string_view text) {
    if (too_big()) [[unlikely]]
      return {};
    char* const body = WriteHeader(out_.Reserve(kMaxHeader + text.size() + 2), '$', static_cast<int64_t>(text.size()));
    out_.Commit(CopyBytes(CopyBytes(body, text), "\r\n"));
    return {};
  }
  // The buffer borrows a large text, if the reply goes straight to a stream's output and nothing else reads it.
  Written Bulk(std::string_view text, Lender* lender) {
    return text.size() >= kLeastBorrowed && may_borrow_ && lender != nullptr ? Borrow(text, *lender) : Bulk(text);
  }
  void set_may_borrow(bool may_borrow) { may_borrow_ = may_borrow; }

  Written BulkOrNull(const std::optional<std::string_view>& text) { return text ? Bulk(*text) : Null(); }

  // Headers, to be followed by their elements. RESP2 has only arrays, and a map is a flat one.
  Written Array(size_t size) { return Header('*', static_cast<int64_t>(size)); }
  Written Set(size_t size) { return Header(resp3() ? '~' : '*', static_cast<int64_t>(size)); }
  Written Push(size_t size) { return Header(resp3() ? '>' : '*', static_cast<int64_t>(size)); }
  Written Map(size_t pairs) { return resp3() ? Header('%', static_cast<int64_t>(pairs)) : Array(2 * pairs); }

  // For a header that is known only after its elements: moves what `write` adds to offset `at`, an earlier size().
  template <class Write>
  Written InsertAt(size_t at, Write write) {
    const size_t end = size();
    write();
    return MoveTail(end, at);
  }
  Written InsertArrayAt(size_t at, size_t elements) {
    return InsertAt(at, [&] { Array(elements); });
  }

  // Bytes that are RESP already.
  Written Raw(std::string_view bytes) {
    out_.Append(bytes);
    return {};
  }

  // A reply of its own at the end of this one, so that its failing replaces nothing else.
  Reply Element() { return {out_, protocol_}; }

  void Cut(size_t size) { out_.Truncate(start_ + size); }
  void Clear() { Cut(0); }

  // Replaces whatever was written with an error. The details fill its "{}".
  template <class... Details>
  Written Fail(Error error, const Details&... details) {
    return FailWith(error, fmt::make_format_args(Quoted(details)...));
  }

  // Ends the reply of the command `name`, whose handler returned `status`.
  void Finish(Status status, std::string_view name) {
    if (!status.ok() || too_big()) [[unlikely]]
      FinishFailed(status, name);
  }

 private:
  static constexpr size_t kMaxHeader = kMaxIntegerText + 3;
  static constexpr size_t kLeastBorrowed = 16 << 10;

  // Redis quotes a client's word up to its first NUL.
  static std::string_view Quoted(std::string_view word) { return word.substr(0, word.find('\0')); }
  template <class Number>
    requires std::is_arithmetic_v<Number>
  static Number Quoted(Number number) {
    return number;
  }

  static char* WriteHeader(char* out, char kind, int64_t number) {
    *out++ = kind;
    if (static_cast<uint64_t>(number) < 100) {
      if (number >= 10) *out++ = static_cast<char>('0' + number / 10);
      *out++ = static_cast<char>('0' + number % 10);
    } else {
      out = WriteLongNumber(out, number);
    }
    return CopyBytes(out, "\r\n");
  }
  static char* WriteLongNumber(char* out, int64_t number);

  Written Header(char kind, int64_t number) {
    out_.Commit(WriteHeader(out_.Reserve(kMaxHeader), kind, number));
    return {};
  }
  void FinishFailed(Status status, std::string_view name);
  Written Line(char kind, std::string_view text);
  Written Borrow(std::string_view text, Lender& lender);
  Written MoveTail(size_t from, size_t to);
  Written FailWith(Error error, fmt::format_args details);

  Buffer& out_;
  size_t start_;
  size_t limit_ = kMaxReplySize;
  size_t needed_ = 0;
  Protocol protocol_;
  bool may_borrow_ = false;
};

}  // namespace ringcache
