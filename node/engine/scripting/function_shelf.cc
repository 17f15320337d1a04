#include "node/engine/scripting/function_shelf.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/link/frame.h"
#include "common/resp/reply_reader.h"

namespace ringcache {

void FunctionShelf::BecomeHome(uint64_t term) {
  term_ = term;
  if (const auto body = notes_.Find(InternalKey::kFunctions)) Supply(*body);
  if (version_ != 0) TellOrigins();
}

void FunctionShelf::CountChange() {
  version_ = std::max(version_ + 1, term_ << 32);
  notes_.Put(InternalKey::kFunctions, {}, Body());
  TellOrigins();
}

void FunctionShelf::TellOrigins() {
  for (Origin* origin : outbox_.origins()) AppendFrame(outbox_.To(*origin));
}

void FunctionShelf::AppendFrame(Buffer& out) const { link::AppendFrame(out, {.kind = link::Kind::kFunctions}, Body()); }

std::string FunctionShelf::Body() const {
  if (!supplied_.empty()) return supplied_;
  Buffer body;
  Reply words(body, Protocol::kResp2);
  words.Count(version_);
  for (const auto& [name, library] : interpreter_.libraries()) words.Bulk(library.source);
  return std::string(body.view());
}

void FunctionShelf::Supply(std::string_view body) {
  const uint64_t version = ReplyReader(body).Number();
  if (version <= version_) return;
  version_ = version;
  supplied_ = body;
}

Interpreter& FunctionShelf::Current() {
  if (supplied_.empty()) [[likely]]
    return interpreter_;
  const std::string body = std::exchange(supplied_, {});
  DeleteAll();
  ReplyReader words(body);
  for (words.Number(); !words.rest().empty();) {
    Buffer answer;
    Reply reply(answer, Protocol::kResp2);
    if (!interpreter_.LoadLibrary(words.Bulk(), false, reply))
      log::Warning("a function library does not load here: {}", Trim(answer.view()));
  }
  return interpreter_;
}

void FunctionShelf::DeleteAll() {
  while (!interpreter_.libraries().empty())
    interpreter_.DeleteLibrary(std::string(interpreter_.libraries().begin()->first));
}

}  // namespace ringcache
