// One event loop of a router: its clients, its links to the nodes, and the routing between them.
//
// A frame names its client by the session's handle and its request by the ticket, and the session's reply queue
// remembers who is to answer. So a link keeps no table of its own, and a reply is copied without being parsed.
//
// A request that cannot be sent, or that a node did not run, is parked, and its client's later commands are held back.
// Once nothing else of that client is in flight, its parked requests are sent again in order, by the map of the moment.
// So no request overtakes an earlier one for its slot.
//
// router.cc sends requests, router_replies.cc takes what comes back, and router_retry.cc parks and replays.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "common/session/front_end.h"
#include "router/routing/links.h"
#include "router/routing/polls.h"
#include "router/routing/scatter.h"

namespace ringcache {

class Router final : private Backend, private NodeLink::Owner {
 public:
  // How long requests wait for a shard before they fail.
  static constexpr Millis kPatience{5000};

  // `options` are the settings that this process was started with.
  Router(FrontEndGroup& group, EventLoop& loop, ControlPlane& control, FunctionCopy& functions, SettingTexts options);

  // Before the first client, and then for each new map.
  void Follow(const MapPointer& map);

 private:
  // The source of a reply is a peer's index, or this plus the index of a scatter, or nobody yet.
  static constexpr uint32_t kFirstScatter = 1 << 24;
  static constexpr uint32_t kParked = Session::kLocalSource - 1;

  // A client's latest blocking command.
  struct Blocking {
    Instant began;
    std::string resolved;                // what to send in its place, if the node has said so
    std::optional<link::Notice> ending;  // how it was told to end
    bool may_have_run = false;           // it writes, and a link was lost under it
  };

  // A client that has parked requests, or that a node is rejecting.
  struct Detour {
    std::set<uint32_t> rejecting;    // the peers that wait for kResume
    Ticket last_held = 0;            // the latest request when one was parked
    std::optional<Ticket> stuck_at;  // the first unanswered one after the last try
    Instant stuck_since;
    Instant last_try;
    Instant next_try;
    Millis backoff{1};
  };

  void Submit(Session& session, const Request& request) override;
  void OnOutputTaken(Session& session) override;
  void SubmitTransaction(Session& session, const Request& packed, SlotNeed slot) override;
  void SupplyScript(const Request& request, SlotNeed slot) override;
  void KeepScript(std::string_view body) override;
  void Unwatch(const Session& session, SlotNeed slot) override;
  void Unblock(const Session& session, link::Notice how) override;
  void Subscribe(link::Topic kind, std::string_view name, size_t subscribers) override;
  void Poll(link::Kind question, std::function<void(const Stats&)> done) override;
  void Configure(SettingsEdit edit, std::function<void(const std::string&)> done) override;
  void OnConnecting(NodeLink& link) override;
  void OnWelcome(NodeLink& link) override;
  bool OnFrame(NodeLink& link, const link::Frame& frame) override;
  void OnLost(NodeLink& link, const NodeLink::Loss& loss) override;

  // Sending.
  void Tick();
  void FailMovedWatches(const ClusterMap& next);
  void OfferScripts();
  void SendToSlot(Session& session, const Request& request, SlotNeed slot);
  void SendScattered(Session& session, const Request& request);
  std::optional<ShardId> SendPieces(Session& session, Ticket ticket);
  static void SendNotice(const Session& session, Peer* peer, link::Notice notice);

  // Receiving.
  Scatter* ScatterOf(const Session& session, Ticket ticket);
  bool Awaits(const Session& session, Ticket ticket, uint32_t peer);
  bool OnUnasked(const Peer& peer, const link::Frame& frame);
  bool OnUnusualAnswer(Session& session, Peer& peer, const link::Frame& frame);
  void Deliver(Session& session, Ticket ticket, const Peer& peer, std::string_view reply, Buffer* holder = nullptr);
  void MergePieces(Session& session, Ticket ticket);
  void Conclude(Session& session, Ticket ticket, std::string_view reply);
  void GrantCredit(Session& session);

  // Parking and replaying.
  void WaitForShard(Session& session, Ticket ticket, ShardId shard);
  void TakeBack(Session& session, Ticket ticket, const Peer& peer);
  void Recover(Session& session, const Peer& peer, const std::function<bool(Ticket)>& may_have_run);
  void Hold(Session& session);
  void EndParkedBlocking(Session& session);
  void RetrySoon();
  void RetryWhenDue(Instant due);
  void Retry();
  bool Retry(uint32_t handle, Detour& detour, Instant now);
  bool IsParked(const Session& session, Ticket ticket);
  bool IsInFlight(const Session& session, Ticket ticket);
  void Replay(Session& session, bool run_out);
  ShardId ShardAwaitedBy(Scatter& scatter, std::optional<ShardId> suspect) const;
  bool Resend(Session& session, const link::Frame& frame, ShardId shard);
  void GiveUp(Session& session, Ticket ticket, ShardId shard);

  ControlPlane& control_;
  FunctionCopy& functions_;
  SettingTexts options_;
  Links links_;
  Polls polls_;
  ScriptOffers script_offers_;
  std::deque<Scatter> scatters_;
  std::vector<uint32_t> free_scatters_;
  std::vector<std::vector<uint32_t>> credit_due_;  // by handle: the peers that should get some when it is safe
  std::vector<Blocking> blocking_;                 // by handle
  std::map<uint32_t, Detour> detours_;             // by handle
  Instant next_retry_ = Instant::max();
  std::vector<std::string_view> words_;
  Buffer merged_;
  FrontEnd front_end_;
  Timer tick_timer_;
  Timer retry_timer_;
};

}  // namespace ringcache
