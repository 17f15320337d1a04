#include "common/resp/reply.h"

#include <algorithm>
#include <cstring>
#include <string>

namespace ringcache {

char* Reply::WriteLongNumber(char* out, int64_t number) {
  return std::to_chars(out, out + kMaxIntegerText, number).ptr;
}

void Reply::FinishFailed(Status status, std::string_view name) {
  if (too_big() && limit_ < kMaxReplySize) {
    needed_ = size();
    return Clear();
  }
  Fail(status.ok() ? Error::kReplyTooBig : status.error(), name);
}

Written Reply::Line(char kind, std::string_view text) {
  char* const out = out_.Reserve(text.size() + 3);
  *out = kind;
  // A line may quote a client's text, which must not be able to end it.
  const auto ends_line = [](char c) { return c == '\r' || c == '\n'; };
  out_.Commit(CopyBytes(std::replace_copy_if(text.begin(), text.end(), out + 1, ends_line, ' '), "\r\n"));
  return {};
}

Written Reply::Simple(std::string_view text) { return Line('+', text); }

Written Reply::Verbatim(std::string_view text) {
  if (!resp3()) return Bulk(text);
  constexpr std::string_view kFormat = "txt:";
  Header('=', static_cast<int64_t>(kFormat.size() + text.size()));
  Raw(kFormat);
  Raw(text);
  return Raw("\r\n");
}

Written Reply::Borrow(std::string_view text, Lender& lender) {
  if (too_big()) return {};
  out_.Commit(WriteHeader(out_.Reserve(kMaxHeader + text.size() + 2), '$', std::ssize(text)));
  out_.Borrow(text, lender);
  return Raw("\r\n");
}

Written Reply::MoveTail(size_t from, size_t to) {
  const std::string tail(bytes().substr(from));
  char* const target = out_.data() + start_ + to;
  std::memmove(target + tail.size(), target, from - to);
  CopyBytes(target, tail);
  return {};
}

Written Reply::FailWith(Error error, fmt::format_args details) {
  const std::string text = fmt::vformat(ErrorText(error), details);
  Clear();
  return Line('-', std::string_view(text).substr(0, text.find_last_not_of("\r\n") + 1));
}

}  // namespace ringcache
