// The node's end of one link. It runs the frames of many clients in batches, and keeps any one client from filling
// the link: once a client's reply credit is spent, its frames wait in its own backlog while the others' go on.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "common/link/frame.h"
#include "node/server/link_server.h"
#include "node/server/supplied_scripts.h"

namespace ringcache {

class RouterLink final : private Stream::Handler, private Origin, public std::enable_shared_from_this<RouterLink> {
 public:
  RouterLink(LinkServer& server, OwnedStream stream);

  // Nothing until the link is admitted.
  const std::optional<link::Hello>& hello() const { return hello_; }
  bool closed() const { return closed_; }
  bool serving() const { return hello_ && !ended_; }

  // Sends what replies it has, and runs nothing more. The router then closes the link.
  void SayGoodbye();

  // Frames that have not run by now never will, and the engine forgets its clients. It must come before destruction.
  void Close();

  // Once a second.
  void Tick();

 private:
  struct Backlog {
    Buffer reply;  // the unsent part of a large one
    uint32_t request = 0;
    Buffer frames;
    bool suspended = false;  // a long script of this client is still running
  };

  struct Client {
    int64_t credit = link::kReplyCredit;
    std::unique_ptr<Backlog> backlog;  // only while something waits
    bool rejecting = false;            // so that no request overtakes one that was rejected
  };

  void OnInput() override;
  void OnWritten() override;
  void OnEnd(const std::string& reason) override;

  void DeliverReply(uint32_t client, uint32_t request, std::string_view reply) override;
  void Reject(uint32_t client, uint32_t request) override;
  uint64_t lasting_id() const override { return hello_->origin; }
  void DeliverEvents(std::string_view frames) override;
  const std::string* FindScript(std::string_view sha) override { return scripts_.Find(sha); }

  void End();
  void Advance();
  void Greet();
  bool ServeBatch(Buffer& frames, size_t most, bool from_backlog);
  void ServeControl(const link::Frame& frame);
  void ServeNotice(const link::Frame& frame);
  void SendStats(link::Kind question);
  void Execute(const link::Frame& frame, const Request& request);
  bool MustWait(const link::Frame& frame, const Request& request);
  bool Owns(const Request& request, const Caller& caller) const;
  Backlog& BacklogOf(uint32_t id);
  void SealReply(size_t start, uint32_t id, uint32_t request);
  void SendPieces(uint32_t id);
  void Resume(uint32_t id);
  void Abandon(std::string_view fault);

  LinkServer& server_;
  OwnedStream stream_;
  std::optional<link::Hello> hello_;
  std::vector<Client> clients_;  // by the router's number for each
  std::vector<SlotRange> ranges_;
  SuppliedScripts scripts_;
  std::vector<uint32_t> waiting_writers_;
  Timer write_timer_;
  size_t backlogs_ = 0;
  size_t unread_event_bytes_ = 0;
  int quiet_seconds_ = 0;
  bool refused_ = false;
  bool ended_ = false;  // it runs and sends nothing more
  bool closed_ = false;
  bool continues_ = false;  // a later turn will go on with the input
};

}  // namespace ringcache
