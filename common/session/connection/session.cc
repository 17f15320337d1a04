#include "common/session/connection/session.h"

#include <fmt/core.h>

#include "common/base/log.h"
#include "common/session/front_end.h"

namespace ringcache {
namespace {

// How much one client may have under way at the nodes.
constexpr size_t kMaxAwaited = 1024;
constexpr size_t kMaxAwaitedBytes = 4 << 20;

// About one request, which is too little to prefetch for on its own.
constexpr size_t kLittleInput = 256;

// After this many batches other clients get their turn.
constexpr int kBatchesPerTurn = 8;

// How far reading runs ahead of commands that wait for us, rather than for the client.
constexpr size_t kReadAhead = 1 << 20;

// Before AUTH the parser takes no request that is as large as this.
constexpr size_t kUnauthenticatedInputLimit = 192 << 10;

// This bounds the replies that a connection can pile up without a password, and its guesses at one.
constexpr uint8_t kMostStrangerRequests = 100;

// How much input may wait for a client that takes no replies, and for how long it may then take none.
constexpr size_t kCloggingInput = 96 << 20;
constexpr uint64_t kCloggedSeconds = 5;

constexpr uint64_t kTrimAfterSeconds = 2;

// A web page can make a browser send a request to this port, and its lines would read as inline commands.
bool IsHttpRequestLine(const Request& request) {
  const ArgList words = request.args;
  if (words.size() != 3 || !words[2].starts_with("HTTP/")) return false;
  return request.command == nullptr || words[1].starts_with('/') || words[1].starts_with("http");
}

}  // namespace

Session::Session(FrontEnd& front_end, uint32_t handle, Ticket first_ticket, OwnedStream stream)
    : front_end_(front_end),
      counters_(front_end.counters()),
      stream_(std::move(stream)),
      replies_(first_ticket),
      id_(front_end.group().NextClientId()),
      handle_(handle),
      created_(front_end.second()) {
  BecomeDefaultUser();
  stream_->SetKeepAlive(static_cast<int>(front_end.settings().tcp_keepalive_seconds));
  stream_->Start(*this, &counters_.traffic);
}

Session::TopicNames& Session::topics(link::Topic kind) {
  if (!topics_) topics_ = std::make_unique<std::array<TopicNames, link::kTopicKinds>>();
  return (*topics_)[static_cast<size_t>(kind)];
}

void Session::OnInput() {
  last_active_ = front_end_.second();
  const std::string_view input = stream_->input().view();
  if (input.size() <= kLittleInput && front_end_.backend().Preview(*this, input)) return front_end_.Wake(*this);
  Advance();
}

void Session::OnWritten() {
  if (sample_.open && !replies_.Holds(sample_.ticket) && (stream_->output().empty() || stream_->write_blocked()))
    counters_.latency.End(sample_, SteadyNow());
  if (stream_->write_blocked()) last_active_ = front_end_.second();
  if (!output_full()) front_end_.backend().OnOutputTaken(*this);
  if (closing_ || (stalled_ && (stream_->write_blocked() || MayRun(nullptr)))) front_end_.Wake(*this);
}

// What the client sent before it went still runs, as it would have if we had kept up with it.
void Session::OnEnd(const std::string& /*reason*/) {
  input_ended_ = true;
  Advance();
}

void Session::Dismiss() {
  dismissed_ = input_ended_ = true;
  front_end_.Wake(*this);
}

void Session::Advance() {
  if (closed_) return;
  if (dismissed_) [[unlikely]]
    stream_->input().Consume(stream_->input().size());
  if (stream_->input().size() >= kLongPipeline) [[unlikely]]
    front_end_.backend().OnOutputTaken(*this);  // there may be room for more output now
  stalled_ = false;
  for (int batches = 1; !closing_ && FinishTransaction() && !stream_->input().empty() && RunBatch(); ++batches) {
    if (batches < kBatchesPerTurn) continue;
    stalled_ = true;
    front_end_.Wake(*this);
    break;
  }
  if (closed_) return;
  // A client that has gone must take nothing.
  if (input_ended_ && blocked()) front_end_.backend().Unblock(*this, link::Notice::kCancel);
  if (input_ended_ && !stalled_ && !transaction_.Awaits(replies_.tail() - 1)) closing_ = true;
  EnforceInputLimit();
  if (closing_) {
    stream_->input().Consume(stream_->input().size());
    if (replies_.empty() && stream_->output().empty()) return Close();
  }
  if (!stream_->output().empty()) stream_->Flush();
  stream_->PauseReading((HeldUpHere() && stream_->input().size() >= (authenticated_ ? kReadAhead : kLittleInput)) ||
                        Clogged());
}

// Then reading may pause. Some clients send a whole pipeline before they read, and a blocked one may be gone.
bool Session::HeldUpHere() const { return stalled_ && !stream_->write_blocked() && !blocked(); }

// Reading pauses then too. That only slows a client which reads, and Tend closes one which does not.
bool Session::Clogged() const {
  constexpr size_t kInputLimitPerClog = 16;
  const size_t input = stream_->input().size();
  return input >= kCloggingInput && input >= front_end_.settings().client_query_buffer_limit / kInputLimitPerClog &&
         stream_->write_blocked() && (stalled_ || output_full());
}

// Returns whether no transaction is left to finish.
bool Session::FinishTransaction() {
  if (!transaction_.finishing()) [[likely]]
    return true;
  while (transaction_.finishing() && !closed_) {
    stalled_ = !replies_.empty();
    if (stalled_) return false;
    transaction_.FinishStep();
  }
  tracking.excepted = false;
  // The last step may have a reply to come.
  if (!replies_.empty()) PushesFollow(replies_.tail() - 1);
  for (HeldPushes& held : held_pushes_) held.behind = pushes_follow_;
  ReleasePushes();
  return !closed_;
}

// Returns whether there may be more to run.
bool Session::RunBatch() {
  stalled_ = !MayRun(nullptr);
  if (stalled_) return false;

  RequestBatch& batch = front_end_.batch();
  batch.Clear();
  std::string_view input = stream_->input().view();
  ParsedRequest last;
  // AUTH changes the parser's limits, so nothing is parsed ahead of it.
  do {
    last = batch.Add(parser_, input);
    if (last.consumed == 0) break;
    input.remove_prefix(last.consumed);
    front_end_.backend().Announce(*this, batch.requests().back());
  } while (!batch.full() && authenticated_);

  front_end_.backend().BeginBatch();
  if ((stranger_ || batch.ends_inline()) && TurnsAway(batch)) [[unlikely]]
    return false;
  for (const Request& request : batch.requests()) {
    if (closing_) return false;
    if (transaction_.finishing() || !MayRun(request.command)) {
      parser_.Restart();
      stalled_ = !transaction_.finishing();
      return !stalled_;
    }
    if (!request.args.empty()) Run(request);
    stream_->input().Consume(request.input_size);
  }
  if (transaction_.finishing()) return true;
  if (last.error != Error::kNone && !closing_) FailProtocol(last.error, last.offender);
  return last.consumed != 0;
}

// A stranger's batch is one request.
bool Session::TurnsAway(const RequestBatch& batch) {
  if (batch.size() == 0) return false;
  if (batch.ends_inline() && IsHttpRequestLine(batch.requests().back())) {
    CloseForHttp();
  } else if (stranger_ && ++stranger_requests_ > kMostStrangerRequests) {
    CloseAfterReplies();
  }
  return closing_;
}

void Session::CloseForHttp() {
  log::Warning("closed the connection from {}: it sent an HTTP request", stream_->remote().ToString());
  CloseAfterReplies();
}

bool Session::MayRun(const Command* command) const {
  uint32_t flags = command != nullptr ? command->flags : 0;
  if (transaction_.open() && command != nullptr) flags = command->id == CommandId::kExec ? transaction_.flags() : 0;
  if (output_full() || front_end_.Paused(flags)) return false;
  if (replies_.empty()) return true;
  if (behind_barrier_ || (flags & kBarrier) != 0) return false;
  if ((flags & kAfterWrites) != 0 && replies_.Holds(latest_write_)) return false;
  return replies_.size() < kMaxAwaited && replies_.request_bytes() < kMaxAwaitedBytes;
}

void Session::FailProtocol(Error error, char offender) {
  Answer({}, [&](Reply& reply) { reply.Fail(error, offender); });
  CloseAfterReplies();
}

void Session::EnforceInputLimit() {
  const size_t limit = authenticated_ ? front_end_.settings().client_query_buffer_limit : kUnauthenticatedInputLimit;
  if (stream_->input().size() <= limit || closing_ || HeldUpHere()) return;
  log::Warning("closed the connection from {}: its input passed {} bytes", stream_->remote().ToString(), limit);
  ++counters_.input_limit_closes;
  FailProtocol(Error::kInputLimit, 0);
  if (stream_->write_blocked()) Close();
}

void Session::LeaveEverything() {
  transaction_.Discard();
  tracking = {};
  for (size_t kind = 0; kind < link::kTopicKinds; ++kind)
    front_end_.subscriptions().RemoveAll(*this, static_cast<link::Topic>(kind));
}

void Session::CloseAfterReplies() {
  closing_ = true;
  front_end_.Wake(*this);
}

void Session::Close() {
  if (closed_) return;
  closing_ = closed_ = true;
  stream_->Close();
  if (blocked()) front_end_.backend().Unblock(*this, link::Notice::kCancel);
  front_end_.group().CountClient(-1);
  front_end_.backend().OnOutputTaken(*this);
  front_end_.Wake(*this);
}

void Session::Tick() {
  const uint64_t now = front_end_.second();
  // A pause holds back AUTH too, and that time is not the client's.
  if (stranger_ && front_end_.Paused(0)) created_ = now;
  if (stranger_ && now - created_ > front_end_.settings().auth_timeout_seconds) return Close();
  if (!blocked()) std::string().swap(blocking_request_);
  // A client that waits for us is not idle.
  if ((stalled_ || !replies_.empty()) && !stream_->write_blocked()) last_active_ = now;
  const uint64_t idle = now - last_active_;
  const uint64_t timeout = front_end_.settings().timeout_seconds;
  const bool listens = subscribed() || CountTopics(link::Topic::kMonitor) > 0;
  if (timeout != 0 && idle > timeout && !listens) return Close();
  if (idle > kCloggedSeconds && !closed_ && Clogged()) {
    log::Warning("closed the connection from {}: it reads no replies, and {} bytes of its commands are waiting",
                 stream_->remote().ToString(), stream_->input().size());
    ++counters_.output_limit_closes;
    return Close();
  }
  if (over_soft_limit_since_ && !closed_) EnforcePushLimit();
  requests_.Trim(idle < kTrimAfterSeconds ? Buffer::kKeptCapacity : 0);
  if (idle < kTrimAfterSeconds) return;
  stream_->Trim();
  replies_.Trim();
}

std::string Session::Describe() const {
  const auto seconds_since = [&](uint64_t then) { return front_end_.second() - then; };
  using enum link::Topic;
  const std::pair<char, bool> marks[] = {{'O', CountTopics(kMonitor) > 0},
                                         {'P', subscribed()},
                                         {'x', transaction_.open()},
                                         {'b', blocked()},
                                         {'t', tracking.on},
                                         {'R', tracking.redirect_broken},
                                         {'B', tracking.broadcast},
                                         {'c', closing_},
                                         {'e', choices.no_evict},
                                         {'T', choices.no_touch}};
  std::string flags;
  for (const auto& [letter, applies] : marks) flags.append(applies ? 1 : 0, letter);
  const Buffer& input = stream_->input();
  const Buffer& output = stream_->output();
  const size_t unsent = output.size() + held_push_bytes_;
  return fmt::format(
      "id={} addr={} laddr={} fd={} name={} age={} idle={} flags={} db={} sub={} psub={} ssub={} multi={} qbuf={} "
      "qbuf-free={} argv-mem=0 multi-mem={} obl={} oll={} omem={} tot-mem={} events={} cmd={} user={} redir={} "
      "resp={} lib-name={} lib-ver={}\n",
      id_, stream_->remote().ToString(), stream_->local().ToString(), stream_->descriptor(), choices.name,
      seconds_since(created_), seconds_since(last_active_), flags.empty() ? "N" : flags, choices.database,
      CountTopics(kChannel), CountTopics(kPattern), CountTopics(kShardChannel),
      transaction_.open() ? std::ssize(transaction_) : -1, input.size(), input.room(), transaction_.bytes(),
      output.size(), replies_.size(), unsent,
      sizeof(*this) + input.capacity() + output.capacity() + replies_.capacity_bytes() + requests_.capacity_bytes() +
          transaction_.bytes(),
      stream_->write_blocked() ? "rw" : "r", last_command_ != nullptr ? last_command_->name : "NULL", user_->name,
      tracking.RedirectNumber(), static_cast<int>(choices.protocol), library_name, library_version);
}

}  // namespace ringcache
