// A session's MULTI and WATCH. Commands are queued here, and EXEC sends those that need a node as one request:
//
//   EXEC watches [database command]...
//
// `watches` counts the WATCH commands since the last EXEC, so that a node which missed one fails the transaction. Each
// command is its RESP bytes. Queued commands that the session answers itself, such as SELECT and PING, run once the
// node has answered, and their replies take their places among the node's. So do the errors of those that the client's
// ACL user may no longer run.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/commands/slot_need.h"
#include "common/session/connection/reply_queue.h"

namespace ringcache {

class Session;

class Transaction {
 public:
  explicit Transaction(Session& session) : session_(session) {}

  bool open() const { return open_; }
  size_t size() const { return steps_.size(); }
  SlotNeed watched_slot() const { return watched_slot_; }
  size_t bytes() const { return queued_.size(); }

  // Those of its queued commands together.
  uint32_t flags() const { return flags_; }

  void Open();
  void Queue(const Request& request);

  // A command was refused, so EXEC will be too.
  void Fail() { failed_ = open_; }

  void Watch(const Request& request);
  void Unwatch();
  void Exec(const Request& request);
  void Discard();

  // Whether the reply to `ticket` must come to TakeReply instead of going to the client.
  bool Awaits(Ticket ticket) const { return awaited_ == ticket; }

  // Returns what the client gets for EXEC now. If that is only an array's header, the transaction is then finishing.
  std::string_view TakeReply(std::string_view reply);

  // The steps are answered one at a time, since the session may have to wait for any of its own.
  bool finishing() const { return finishing_; }
  void FinishStep();

 private:
  struct Step {
    const Command* command;
    int database;
    size_t offset;
    size_t size;
    Error denial = Error::kNone;  // as EXEC found it, for one that needs a node

    bool goes_to_node() const { return command->route != Route::kSession && denial == Error::kNone; }
  };

  Request Parse(const Step& step);
  void CheckNodeSteps();
  void Send();
  void Refuse(const Request& request, Error error);
  void Clear();

  Session& session_;
  bool open_ = false;
  bool failed_ = false;
  bool finishing_ = false;
  int database_ = 0;  // that of the next step
  uint32_t flags_ = 0;
  SlotNeed slot_;
  Buffer queued_;
  std::vector<Step> steps_;
  size_t node_steps_ = 0;
  std::vector<std::string_view> words_;

  int64_t watches_ = 0;
  SlotNeed watched_slot_;

  std::optional<Ticket> awaited_;
  std::string header_;
  Buffer node_replies_;
  size_t next_step_ = 0;
};

}  // namespace ringcache
