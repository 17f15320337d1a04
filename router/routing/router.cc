#include "router/routing/router.h"

#include <algorithm>

namespace ringcache {
namespace {

using link::Kind;

link::Header RequestHeader(const Session& session, Ticket ticket, SlotId slot) {
  return {.client = session.handle(),
          .request = ticket,
          .slot = slot,
          .kind = Kind::kCommand,
          .flags = session.RequestFlags()};
}

void SendSubscription(NodeLink& link, link::Topic kind, std::string_view name, size_t subscribers) {
  link.Send(
      {.request = static_cast<uint32_t>(subscribers), .kind = Kind::kSubscribe, .flags = static_cast<uint8_t>(kind)},
      name);
}

}  // namespace

Router::Router(FrontEndGroup& group, EventLoop& loop, ControlPlane& control, FunctionCopy& functions,
               SettingTexts options)
    : control_(control),
      functions_(functions),
      options_(std::move(options)),
      links_({loop, control, *this, {.origin = SecureRandom(), .router = group.facts().RouterId()}}),
      polls_(loop, links_),
      front_end_(group, loop, *this),
      tick_timer_(loop),
      retry_timer_(loop) {
  tick_timer_.Every(NodeLink::kTickPeriod, [this] { Tick(); });
}

void Router::Tick() {
  links_.ForEach([](Peer& peer) {
    peer.Tick();
    if (peer.welcomed()) peer.supply.Trim(peer);
  });
  if (free_scatters_.size() == scatters_.size()) {
    scatters_.clear();
    free_scatters_.clear();
  }
}

void Router::Follow(const MapPointer& map) {
  links_.hello().loops = static_cast<uint32_t>(front_end_.group().size());
  FailMovedWatches(*map);
  if (links_.Follow(map)) {
    // What is in flight may yet be rejected where it went, and must not be overtaken on the new way.
    front_end_.ForEachSession([](Session& session) { session.HoldBack(); });
    // Only the old owners know who read what.
    front_end_.subscriptions().InvalidateAll();
    script_offers_.ForgetWhoWasAsked();
  }
  OfferScripts();
  RetrySoon();

  // CONFIG GET shows one node's settings for all.
  Settings settings;
  if (!map->nodes.empty()) settings.Apply(map->nodes.front().options);
  settings.Apply(options_);
  settings.Apply(map->settings);
  front_end_.Configure(settings);
}

// The new owner fails the transaction, since it has seen no WATCH. The old one should not count it against the next.
void Router::FailMovedWatches(const ClusterMap& next) {
  front_end_.ForEachSession([&](Session& session) {
    const SlotNeed slot = session.transaction().watched_slot();
    if (slot && next.owners[*slot] != links_.ShardFor(slot)) Unwatch(session, slot);
  });
}

void Router::Submit(Session& session, const Request& request) {
  const Command& command = *request.command;
  const int database = session.choices.database;
  SlotNeed slot;
  if (database == 0 && (command.keys.single() || command.route == Route::kByChannel)) [[likely]] {
    slot = KeySlot(request.args[std::max<size_t>(command.keys.first(), 1)]);
  } else {
    slot = NeededSlot(request, database);
  }
  if (command.Has(kBlocking)) [[unlikely]] {
    if (session.handle() >= blocking_.size()) blocking_.resize(session.handle() + 1);
    blocking_[session.handle()] = {.began = SteadyNow()};
  }
  if (slot != kManySlots) [[likely]] {
    if (command.NeedsLua()) SupplyScript(request, slot);
    return SendToSlot(session, request, slot);
  }
  if (command.route == Route::kOneSlot ||
      (IsSplit(command.route) && (request.args.size() - 1) % command.keys.runs[0].step != 0)) {
    return session.Answer(request, [&](Reply& reply) {
      reply.Fail(IsSplit(command.route) ? Error::kArity : Error::kCrossSlot, command.name);
    });
  }
  SendScattered(session, request);
}

void Router::SubmitTransaction(Session& session, const Request& packed, SlotNeed slot) {
  SendToSlot(session, packed, slot);
}

void Router::SupplyScript(const Request& request, SlotNeed slot) {
  if (Peer* const peer = links_.Serving(links_.ShardFor(slot)))
    peer->supply.Supply(request, front_end_.group().scripts(), functions_, *peer);
}

void Router::KeepScript(std::string_view body) {
  script_offers_.Add(body);
  OfferScripts();
}

void Router::OfferScripts() {
  if (Peer* const home = links_.Serving(links_.ShardFor(kFunctionsSlot)))
    script_offers_.Offer(front_end_.group().scripts(), *home);
}

void Router::SendToSlot(Session& session, const Request& request, SlotNeed slot) {
  const ShardId shard = links_.ShardFor(slot);
  Peer* const peer = links_.Serving(shard);
  const Ticket ticket = session.Expect(request, peer != nullptr ? peer->index : kParked);
  const link::Header header = RequestHeader(session, ticket, slot.value_or(kManySlots));
  session.requests().Add(header, request.bytes);
  if (peer == nullptr) [[unlikely]]
    return WaitForShard(session, ticket, shard);
  peer->Send(header, request.bytes);
}

void Router::SendScattered(Session& session, const Request& request) {
  if (free_scatters_.empty()) {
    free_scatters_.push_back(kFirstScatter + static_cast<uint32_t>(scatters_.size()));
    scatters_.emplace_back();
  }
  const uint32_t source = free_scatters_.back();
  free_scatters_.pop_back();
  const Ticket ticket = session.Expect(request, source);
  const link::Header header = RequestHeader(session, ticket, kManySlots);
  session.requests().Add(header, request.bytes);
  scatters_[source - kFirstScatter].Plan(request, header.flags, links_.placement());
  if (const auto down = SendPieces(session, ticket)) WaitForShard(session, ticket, *down);
}

// Sends all the unsent pieces, or else none and returns a shard that is down. So a command that fails for that reason
// has had no effect. But a script can be killed without the other shards.
std::optional<ShardId> Router::SendPieces(Session& session, Ticket ticket) {
  Scatter& scatter = *ScatterOf(session, ticket);
  for (Scatter::Piece& piece : scatter.pieces()) {
    if (!piece.unsent() || links_.Serving(piece.shard) != nullptr) continue;
    if (!scatter.takes_any_answer()) return piece.shard;
    if (scatter.Answer(piece, ShardError(Error::kShardDown, piece.shard))) {
      MergePieces(session, ticket);
      return std::nullopt;
    }
  }
  const link::Header header{.client = session.handle(),
                            .request = ticket,
                            .slot = kManySlots,
                            .kind = scatter.kind(),
                            .flags = scatter.flags()};
  for (Scatter::Piece& piece : scatter.pieces()) {
    if (!piece.unsent()) continue;
    Peer& peer = *links_.Serving(piece.shard);
    piece.peer = peer.index;
    peer.Send(header, piece.bytes.view());
  }
  return std::nullopt;
}

// A node forgets all about a link's clients when the link ends, so a lost notice does no harm.
void Router::SendNotice(const Session& session, Peer* peer, link::Notice notice) {
  if (peer != nullptr && peer->welcomed())
    peer->Send({.client = session.handle(), .kind = Kind::kNotice, .flags = static_cast<uint8_t>(notice)});
}

void Router::Unwatch(const Session& session, SlotNeed slot) {
  SendNotice(session, links_.PrimaryOf(links_.ShardFor(slot)), link::Notice::kUnwatch);
}

// The notice is remembered, since the command may be parked now or before the node has read it.
void Router::Unblock(const Session& session, link::Notice how) {
  std::optional<link::Notice>& ending = blocking_[session.handle()].ending;
  if (ending != link::Notice::kCancel) ending = how;
  const Ticket ticket = session.replies().tail() - 1;
  const uint32_t source = session.replies().Find(ticket)->source;
  if (Scatter* const scatter = ScatterOf(session, ticket)) {
    for (const Scatter::Piece& piece : scatter->pieces()) {
      if (piece.in_flight()) SendNotice(session, links_.Find(piece.peer), how);
    }
  } else if (source != kParked) {
    SendNotice(session, links_.Find(source), how);
  }
  EndParkedBlocking(*front_end_.session(session.handle()));
}

void Router::Subscribe(link::Topic kind, std::string_view name, size_t subscribers) {
  links_.ForEach([&](Peer& peer) {
    if (peer.connected()) SendSubscription(peer, kind, name, subscribers);
  });
}

void Router::OnConnecting(NodeLink& link) {
  front_end_.subscriptions().ForEach([&](link::Topic kind, std::string_view name, size_t subscribers) {
    SendSubscription(link, kind, name, subscribers);
  });
}

void Router::OnWelcome(NodeLink& link) {
  links_.Reconsider(static_cast<Peer&>(link));
  OfferScripts();
  RetrySoon();
}

void Router::Poll(Kind question, std::function<void(const Stats&)> done) { polls_.Ask(question, std::move(done)); }

void Router::Configure(SettingsEdit edit, std::function<void(const std::string&)> done) {
  control_.Configure(std::move(edit), std::move(done));
}

}  // namespace ringcache
