// What becomes of a request once its turn has come.
#include "common/commands/display.h"
#include "common/session/commands/session_call.h"
#include "common/session/front_end.h"

namespace ringcache {
namespace {

// For an HTTP request whose first line was not known for one.
bool IsHttp(std::string_view name) { return EqualsIgnoreCase(name, "post") || EqualsIgnoreCase(name, "host:"); }

}  // namespace

void Session::Run(const Request& request) {
  const Command* const command = request.command;
  last_command_ = command;
  behind_barrier_ = may_be_blocked_ = false;
  if (const Error error = WhyRefused(request); error != Error::kNone) [[unlikely]] {
    Refuse(request, error);
  } else if (transaction_.open() && !command->Has(kUnqueued)) {
    transaction_.Queue(request);
  } else if (!stream_->broken() || !command->Has(kRead)) [[likely]] {  // nobody is there to read
    counters_.latency.Due() ? DispatchTimed(request) : Dispatch(request);
  }
  if (tracking.excepted && !transaction_.open() && (command == nullptr || !command->name.starts_with("client"))) {
    tracking.excepted = false;
  }
  using enum ClientChoices::Replies;
  if (choices.replies >= kSkipNext) [[unlikely]]
    choices.replies = choices.replies == kSkipNext ? kSkipThis : kOn;
}

inline Error Session::WhyRefused(const Request& request) const {
  const Command* const command = request.command;
  if (command == nullptr) return Error::kUnknownCommand;
  if (!command->Takes(request.args.size())) return Error::kArity;
  if (!authenticated_ && !command->Has(kNoAuth)) return Error::kNoAuth;
  if (restricted_) [[unlikely]] {
    if (const Error error = WhyDenied(request); error != Error::kNone) return error;
  }
  if (subscribed() && choices.protocol == Protocol::kResp2 && !command->Has(kWhileSubscribed))
    return Error::kNotWhileSubscribed;
  return command->route == Route::kSession && !command->Has(kAllowBusy) ? front_end_.backend().busy() : Error::kNone;
}

void Session::Refuse(const Request& request, Error error) {
  if (IsHttp(request.args[0])) return CloseForHttp();
  ++counters_.rejected[static_cast<size_t>(IdOf(request))];
  const bool is_exec = IdOf(request) == CommandId::kExec;
  Answer(request, [&](Reply& reply) {
    if (request.command == nullptr) return RefuseUnknownCommand(request.args, reply);
    error == Error::kCommandDenied ? WriteDenial(request, reply) : void(reply.Fail(error, request.command->name));
    if (is_exec) AbortExec(reply);
  });
  is_exec ? transaction_.Discard() : transaction_.Fail();
}

inline void Session::Dispatch(const Request& request) {
  const Command& command = *request.command;
  ++counters_.calls[command.index()];
  if (front_end_.group().monitored() && command.id != CommandId::kExec) [[unlikely]]
    ShowMonitors(request, choices.database);
  if (command.Has(kWrite | kRunsScripts)) latest_write_ = replies_.tail();
  if (!command.Has(kBarrier | kBlocking | kNoScript) && command.route != Route::kSession) [[likely]] {
    return front_end_.backend().Submit(*this, request);
  }

  may_be_blocked_ = MayBlock(request);
  if (may_be_blocked_) blocking_request_ = request.bytes;
  behind_barrier_ = may_be_blocked_ || command.Has(kBarrier);
  if (command.route == Route::kSession) return RunHere(request);
  if (command.id == CommandId::kWatch) return transaction_.Watch(request);
  if (command.id == CommandId::kExec) {
    transaction_.Exec(request);
    if (front_end_.group().monitored()) ShowMonitors(request, choices.database);
    return;
  }
  front_end_.LearnScript(request);
  if (restricted_ && command.Has(kRunsScripts)) return SubmitScript(request);
  front_end_.backend().Submit(*this, request);
}

[[gnu::noinline]] void Session::DispatchTimed(const Request& request) {
  if (muted() || MayBlock(request)) {
    counters_.latency.PassOver();
    return Dispatch(request);
  }
  const bool awaited = counters_.latency.Choose(*request.command, sample_, SteadyNow());
  Dispatch(request);
  if (awaited) sample_.ticket = replies_.tail() - 1;
  if (muted()) sample_.open = false;  // nothing will be written
}

// The reply is placed only after the handler has run, because CLIENT REPLY decides about its own.
void Session::RunHere(const Request& request) {
  const uint64_t began = Ticks();
  behind_barrier_ = request.command->Has(kBarrier);
  SessionCall call(*this, request, ClearedScratch());
  call.reply.Finish(RunSessionCommand(call), request.command->name);
  if (call.reply.size() != 0) Complete(Expect(request, kLocalSource), call.reply.bytes());
  const uint64_t ticks = Ticks() - began;
  counters_.ticks[request.command->index()] += ticks;
  if (ticks < front_end_.slow_ticks()) return;
  Reply words(ClearedScratch(), Protocol::kResp2);
  WriteAbridged(request, words);
  front_end_.group().slow_log().Add(words.bytes(), TicksToMicros(ticks), this, front_end_.settings().slowlog_max_len);
}

void Session::ShowMonitors(const Request& request, int database) {
  if (request.command->Has(kAdmin)) return;
  front_end_.group().ShowMonitors(
      front_end_, MonitorLine(request, SystemClock().NowMicros(), database, stream_->remote().ToString()));
}

}  // namespace ringcache
