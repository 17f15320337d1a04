// Who a client is, and what becomes of it when that user may not do what it asks or is doing.
#include <algorithm>

#include "common/session/front_end.h"

namespace ringcache {

void Session::BecomeDefaultUser() {
  BindTo(front_end_.users().default_user());
  set_authenticated(front_end_.users().open());
}

bool Session::Authenticate(std::string_view name, std::string_view digest) {
  const User* const user = front_end_.users().Find(name);
  if (user == nullptr || !user->Admits(digest)) {
    front_end_.LogDenial({{Denial::Reason::kAuth, "AUTH"}, DenialContext(), name, Describe()});
    return false;
  }
  BindTo(*user);
  set_authenticated(true);
  return true;
}

void Session::set_authenticated(bool authenticated) {
  authenticated_ = authenticated;
  stranger_ &= !authenticated;
  parser_.set_authenticated(authenticated);
}

void Session::BindTo(const User& user) {
  user_ = front_end_.Share(user);
  restricted_ = !user.unlimited();
}

void Session::FollowUsers() {
  const User* const user = front_end_.users().Find(user_->name);
  if (user == nullptr || user->serial != user_->serial) {
    // It may be the very client that deleted the user, and then has that reply to come.
    return blocked() || subscribed() ? Close() : CloseAfterReplies();
  }
  BindTo(*user);
  if (front_end_.users().open()) set_authenticated(true);
  if (!restricted_ || closed_) return;
  if (!MayKeepSubscriptions()) return Close();
  std::vector<std::string_view> words;
  if (blocked() && user_->Check(ParseWhole(blocking_request_, words)))
    front_end_.backend().Unblock(*this, link::Notice::kInterrupt);
}

bool Session::MayKeepSubscriptions() {
  using enum link::Topic;
  const auto allowed = [&](link::Topic kind) {
    return std::ranges::all_of(topics(kind), [&](auto& name) { return user_->AllowsChannel(name, kind == kPattern); });
  };
  return !subscribed() || (allowed(kChannel) && allowed(kPattern) && allowed(kShardChannel));
}

std::string_view Session::ExplainInterruption(std::string_view reply) {
  if (!reply.starts_with("-UNBLOCKED")) return reply;
  std::vector<std::string_view> words;
  const Denial denial = user_->Check(ParseWhole(blocking_request_, words));
  if (!denial) return reply;
  LogDenial(denial, "toplevel");
  Buffer bytes;
  Reply error(bytes, choices.protocol);
  denial.Write(user_->name, error);
  return blocking_request_ = error.bytes();
}

std::string_view Session::DenialContext() const {
  return transaction_.open() || transaction_.finishing() ? "multi" : "toplevel";
}

void Session::LogDenial(const Denial& denial, std::string_view context) {
  front_end_.LogDenial({denial, context, user_->name, Describe()});
}

// A queued SORT is left to EXEC, where Redis reports its patterns.
Error Session::WhyDenied(const Request& request) const {
  if (user_->Check(request)) return Error::kCommandDenied;
  return transaction_.open() ? Error::kNone : user_->CheckSortPatterns(request).error();
}

void Session::WriteDenial(const Request& request, Reply& reply) {
  const Denial denial = user_->Check(request);
  LogDenial(denial, DenialContext());
  denial.Write(user_->name, reply);
}

Error Session::WhyStepDenied(const Request& step) {
  if (!restricted_) return Error::kNone;
  const Denial denial = user_->Check(step);
  if (!denial) return user_->CheckSortPatterns(step).error();
  LogDenial(denial, "multi");
  if (denial.reason == Denial::Reason::kCommand) return Error::kStepCommandDenied;
  return denial.reason == Denial::Reason::kKey ? Error::kStepKeyDenied : Error::kStepChannelDenied;
}

void Session::SubmitScript(const Request& request) {
  Buffer& bytes = front_end_.packed_request();
  AppendWithLastWord(request, front_end_.BadgeOf(*user_), bytes);
  const Request packed = ParseWhole(bytes.view(), front_end_.packed_words());
  // The badge must not make up for a key that is missing.
  if (packed.command->keys.runs[0].Locate(packed.args).end == packed.args.size()) {
    Answer(request, [](Reply& reply) { reply.Fail(Error::kMoreKeysThanArguments); });
  } else {
    front_end_.backend().Submit(*this, packed);
  }
  bytes.Clear();
}

}  // namespace ringcache
