// One client's connection: it parses requests, answers those about the connection, hands the rest to the backend and
// keeps the replies in order. It lives on its front end's thread.
//
// A session outlives its connection until every reply that it expects has been completed. So a backend may keep its
// handle or its address for as long as it owes a reply.
//
// session.cc decides when a request may run, session_dispatch.cc runs it, session_user.cc holds it to the client's
// ACL user, and session_output.cc orders what goes back.
#pragma once

#include <array>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "common/base/clock.h"
#include "common/commands/request_batch.h"
#include "common/commands/user.h"
#include "common/link/frame.h"
#include "common/net/stream.h"
#include "common/session/connection/client_state.h"
#include "common/session/connection/reply_queue.h"
#include "common/session/connection/request_log.h"
#include "common/session/connection/transaction.h"
#include "common/session/stats/counters.h"

namespace ringcache {

class Session final : private Stream::Handler {
 public:
  // The source of replies that do not come over a link.
  static constexpr uint32_t kLocalSource = UINT32_MAX;

  using TopicNames = std::set<std::string, std::less<>>;

  Session(FrontEnd& front_end, uint32_t handle, Ticket first_ticket, OwnedStream stream);

  FrontEnd& front_end() const { return front_end_; }
  Stream& stream() const { return *stream_; }
  const ReplyQueue& replies() const { return replies_; }
  RequestLog& requests() { return requests_; }  // for a backend that may send them again
  Transaction& transaction() { return transaction_; }
  uint64_t id() const { return id_; }          // never used again in this process
  uint32_t handle() const { return handle_; }  // small, and used again by a later session of this loop
  SessionAddress address() const { return {&front_end_, handle_, id_}; }
  bool closed() const { return closed_; }

  bool authenticated() const { return authenticated_; }
  const User& user() const { return *user_; }
  bool restricted() const { return restricted_; }

  // Takes the password's SHA-256. A failure is logged, and changes nothing.
  bool Authenticate(std::string_view name, std::string_view digest);
  void BecomeDefaultUser();

  // The error for a queued command whose turn has come, or none. A denial is logged.
  Error WhyStepDenied(const Request& step);

  // What a node must know about the client to run its next request, as link::Flag bits.
  uint8_t RequestFlags() const {
    return (choices.protocol == Protocol::kResp3 ? link::kResp3 : 0) | (choices.no_touch ? link::kNoTouch : 0) |
           (tracking.RemembersReads() ? link::kTracked : 0) | (restricted_ ? link::kRestricted : 0);
  }

  // Only Subscriptions changes these.
  TopicNames& topics(link::Topic kind);
  size_t CountTopics(link::Topic kind) const { return topics_ ? (*topics_)[static_cast<size_t>(kind)].size() : 0; }
  bool subscribed() const {
    using enum link::Topic;
    return topics_ && CountTopics(kChannel) + CountTopics(kPattern) + CountTopics(kShardChannel) > 0;
  }

  // Its latest command may be waiting for keys.
  bool blocked() const { return may_be_blocked_ && replies_.Find(replies_.tail() - 1) != nullptr; }

  // The client is not taking its replies, so no more of its commands run. One that sends a long pipeline before it
  // reads may leave more unread, since the replies to writes take less memory than the writes would.
  bool output_full() const {
    const size_t unsent = stream_->output().size();
    return unsent >= kOutputHighWater && (unsent >= kLongPipelineOutput || stream_->input().size() < kLongPipeline);
  }

  // Answers `request` now, with what write(Reply&) writes. If that is nothing, the reply comes later under the ticket
  // that replies().tail() was before, and no other command runs until then.
  template <class Write>
  void Answer(const Request& request, Write write) {
    const bool direct = replies_.empty() && !muted() && !transaction_.Awaits(replies_.tail());
    Reply reply(direct ? stream_->output() : ClearedScratch(), choices.protocol);
    reply.set_may_borrow(direct);
    write(reply);
    if (direct && reply.size() != 0) [[likely]]
      return counters_.CountReply(IdOf(request), reply.bytes());
    const Ticket ticket = Expect(request, kLocalSource);
    reply.size() == 0 ? HoldBack() : Complete(ticket, reply.bytes());
  }

  // Keeps the place of a reply that comes later.
  Ticket Expect(const Request& request, uint32_t source) {
    return replies_.Push({source, static_cast<uint32_t>(request.bytes.size()), IdOf(request), muted()});
  }
  void Reassign(Ticket ticket, uint32_t source) { replies_.Reassign(ticket, source); }
  // A `holder` has just this reply, and may be left with other memory instead.
  void Complete(Ticket ticket, std::string_view reply, Buffer* holder = nullptr);

  // Sends something that answers no request. It follows every reply that has begun to arrive, so an invalidation never
  // overtakes the value that it is about. Complete does PushesFollow, and so must whoever holds part of a reply.
  void Push(std::string_view bytes);
  void PushesFollow(Ticket ticket);

  // Runs no further command until all replies so far are there.
  void HoldBack() { behind_barrier_ = true; }

  // Runs one of the session's own commands.
  void RunHere(const Request& request);
  void ShowMonitors(const Request& request, int database);

  // Ends its transaction, subscriptions and tracking.
  void LeaveEverything();

  // Runs no more commands, and closes once the replies so far are written.
  void CloseAfterReplies();
  void Close();

  // The client's line in CLIENT LIST.
  std::string Describe() const;

  ClientChoices choices;
  TrackingChoices tracking;
  std::string library_name;
  std::string library_version;

 private:
  friend class FrontEnd;

  static constexpr size_t kOutputHighWater = 256 << 10;
  static constexpr size_t kLongPipeline = 8 << 20;
  static constexpr size_t kLongPipelineOutput = 32 << 20;

  struct HeldPushes {
    Ticket behind;
    std::string bytes;
  };

  static CommandId IdOf(const Request& request) {
    return request.command != nullptr ? request.command->id : CommandId::kCount;
  }
  bool muted() const {
    return choices.replies == ClientChoices::Replies::kOff || choices.replies == ClientChoices::Replies::kSkipThis;
  }
  Buffer& ClearedScratch();

  void OnInput() override;
  void OnWritten() override;
  void OnEnd(const std::string& reason) override;

  // Does all that can be done now: runs waiting commands, and closes if it is time.
  void Advance();
  bool HeldUpHere() const;
  bool Clogged() const;
  bool FinishTransaction();
  bool RunBatch();
  bool MayRun(const Command* command) const;
  void FailProtocol(Error error, char offender);
  void EnforceInputLimit();
  bool TurnsAway(const RequestBatch& batch);
  void CloseForHttp();

  void Run(const Request& request);
  Error WhyRefused(const Request& request) const;
  void Refuse(const Request& request, Error error);
  void Dispatch(const Request& request);
  void DispatchTimed(const Request& request);

  void set_authenticated(bool authenticated);
  void BindTo(const User& user);
  void FollowUsers();
  bool MayKeepSubscriptions();
  Error WhyDenied(const Request& request) const;
  void WriteDenial(const Request& request, Reply& reply);
  void LogDenial(const Denial& denial, std::string_view context);
  std::string_view DenialContext() const;
  void SubmitScript(const Request& request);

  // A blocking command that its user may no longer run was ended as if by CLIENT UNBLOCK. This gives the true reason.
  std::string_view ExplainInterruption(std::string_view reply);

  bool PushesMustWait(Ticket behind) const;
  void ReleasePushes();
  void EnforcePushLimit();

  // As if the client had gone without sending the commands that have yet to run.
  void Dismiss();

  // Once a second.
  void Tick();

  FrontEnd& front_end_;
  Counters& counters_;
  OwnedStream stream_;
  RequestParser parser_;
  ReplyQueue replies_;
  RequestLog requests_{replies_};
  Transaction transaction_{*this};
  std::unique_ptr<std::array<TopicNames, link::kTopicKinds>> topics_;
  std::list<HeldPushes> held_pushes_;
  size_t held_push_bytes_ = 0;
  Ticket pushes_follow_ = replies_.head() - 1;
  Ticket latest_write_ = replies_.head() - 1;
  uint64_t id_;
  uint32_t handle_;
  uint64_t created_;  // in the front end's seconds
  uint64_t last_active_ = created_;
  std::optional<uint64_t> over_soft_limit_since_;
  const Command* last_command_ = nullptr;
  std::shared_ptr<const User> user_;
  std::string blocking_request_;  // the latest, or the error that ended it
  Latency::Sample sample_;
  bool authenticated_ = true;
  bool restricted_ = false;
  bool stranger_ = true;  // it has never been authenticated
  uint8_t stranger_requests_ = 0;
  bool behind_barrier_ = false;
  bool may_be_blocked_ = false;
  bool stalled_ = false;  // there may be commands that could not run yet
  bool input_ended_ = false;
  bool dismissed_ = false;
  bool closing_ = false;
  bool closed_ = false;
  bool woken_ = false;  // the front end will call Advance
};

}  // namespace ringcache
