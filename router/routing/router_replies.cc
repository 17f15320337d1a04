// What comes back from the nodes: replies, events and stats, or the loss of a link.
#include <algorithm>

#include "router/routing/router.h"

namespace ringcache {
namespace {

using link::Kind;

constexpr uint32_t kCreditStep = link::kReplyCredit / 4;

// By client handle and ticket.
std::set<std::pair<uint32_t, Ticket>> RequestsAmong(std::string_view frames) {
  std::set<std::pair<uint32_t, Ticket>> requests;
  while (const link::Frame frame{frames}) {
    const link::Header& header = frame.header();
    if (header.kind == Kind::kCommand || header.kind == Kind::kSlotsCommand || header.kind == Kind::kReissue)
      requests.emplace(uint32_t{header.client}, Ticket{header.request});
    frames.remove_prefix(frame.size());
  }
  return requests;
}

}  // namespace

// Null if the request is not scattered. Its reply is still to come.
Scatter* Router::ScatterOf(const Session& session, Ticket ticket) {
  const uint32_t source = session.replies().Find(ticket)->source;
  return source >= kFirstScatter && source < kParked ? &scatters_[source - kFirstScatter] : nullptr;
}

bool Router::Awaits(const Session& session, Ticket ticket, uint32_t peer) {
  const ReplyQueue::Awaited* const awaited = session.replies().Find(ticket);
  if (awaited == nullptr) return false;
  if (awaited->source == peer) [[likely]]
    return true;
  Scatter* const scatter = ScatterOf(session, ticket);
  return scatter != nullptr && scatter->SentTo(peer) != nullptr;
}

void Router::Deliver(Session& session, Ticket ticket, const Peer& peer, std::string_view reply, Buffer* holder) {
  if (session.replies().Find(ticket)->source == peer.index) [[likely]]
    return session.Complete(ticket, reply, holder);
  Scatter& scatter = *ScatterOf(session, ticket);
  session.PushesFollow(ticket);
  if (scatter.Answer(*scatter.SentTo(peer.index), reply)) MergePieces(session, ticket);
}

void Router::MergePieces(Session& session, Ticket ticket) {
  if (ScatterOf(session, ticket)->Merge(links_.placement(), merged_)) {
    Conclude(session, ticket, merged_.view());
    merged_.Clear();
  } else if (const auto down = SendPieces(session, ticket)) {
    WaitForShard(session, ticket, *down);
  }
}

// For a request of which nothing is in flight.
void Router::Conclude(Session& session, Ticket ticket, std::string_view reply) {
  if (ScatterOf(session, ticket) != nullptr) free_scatters_.push_back(session.replies().Find(ticket)->source);
  session.Complete(ticket, reply);
}

// A frame that answers no client's request.
bool Router::OnUnasked(const Peer& peer, const link::Frame& frame) {
  const Kind kind = frame.header().kind;
  if (kind == Kind::kStats) return polls_.OnAnswer(peer, frame.body());
  if (kind == Kind::kKeptScript) script_offers_.OnKept(frame.body());
  kind == Kind::kFunctions ? functions_.Offer(frame.body()) : front_end_.OnEvent(frame);
  return true;
}

bool Router::OnFrame(NodeLink& link, const link::Frame& frame) {
  const link::Header& header = frame.header();
  Peer& peer = static_cast<Peer&>(link);
  if (header.kind >= Kind::kStats) return OnUnasked(peer, frame);
  Session* const session = front_end_.session(header.client);
  if (session == nullptr || !Awaits(*session, header.request, peer.index)) return false;

  if (header.kind == Kind::kReply && (peer.partial_replies.empty() || !peer.partial_replies.contains(header.client)))
      [[likely]] {
    Deliver(*session, header.request, peer, frame.body());
  } else if (header.kind == Kind::kReply || header.kind == Kind::kReplyPart) {
    Peer::PartialReply& partial = peer.partial_replies[header.client];
    partial.ticket = header.request;
    partial.bytes.Reserve(header.size + header.slot * size_t{link::kChunkSize});
    partial.bytes.Append(frame.body());
    session->PushesFollow(header.request);
    if (header.kind == Kind::kReply) {
      Buffer whole = std::move(peer.partial_replies.extract(header.client).mapped().bytes);
      Deliver(*session, header.request, peer, whole.view(), &whole);
    }
  } else {
    return OnUnusualAnswer(*session, peer, frame);
  }

  if (header.client >= peer.uncredited.size()) [[unlikely]] {
    peer.uncredited.resize(header.client + 1);
    credit_due_.resize(std::max(credit_due_.size(), peer.uncredited.size()));
  }
  uint32_t& uncredited = peer.uncredited[header.client];
  if (uncredited < kCreditStep && uncredited + header.size >= kCreditStep)
    credit_due_[header.client].push_back(peer.index);
  uncredited += header.size;
  if (!credit_due_[header.client].empty()) GrantCredit(*session);
  return true;
}

bool Router::OnUnusualAnswer(Session& session, Peer& peer, const link::Frame& frame) {
  const link::Header& header = frame.header();
  if (header.kind == Kind::kResolved && session.blocked()) {
    blocking_[header.client].resolved = frame.body();
    return true;
  }
  if (header.kind != Kind::kNotOwner) return false;
  detours_[header.client].rejecting.insert(peer.index);
  TakeBack(session, header.request, peer);
  return true;
}

void Router::OnOutputTaken(Session& session) {
  if (session.handle() < credit_due_.size()) GrantCredit(session);
}

// A node gets more credit only while the client takes its output, and only if the client is waiting for that node or
// for nothing. So neither a slow client nor a slow node makes replies pile up here. A parked request waits for all.
void Router::GrantCredit(Session& session) {
  if (session.output_full()) return;
  const uint32_t handle = session.handle();
  const ReplyQueue& replies = session.replies();
  std::erase_if(credit_due_[handle], [&](uint32_t index) {
    if (!replies.empty() && !Awaits(session, replies.head(), index) && !IsParked(session, replies.head())) return false;
    Peer& peer = *links_.Find(index);
    peer.Send({.client = handle, .request = std::exchange(peer.uncredited[handle], 0), .kind = Kind::kCredit});
    return true;
  });
}

void Router::OnLost(NodeLink& link, const NodeLink::Loss& loss) {
  Peer& peer = static_cast<Peer&>(link);
  links_.Reconsider(peer);
  polls_.OnLost(peer);
  if (!loss.welcomed || peer.shard == kNoShard) return;

  const auto partial_replies = std::exchange(peer.partial_replies, {});
  peer.uncredited.clear();
  peer.supply = {};
  script_offers_.ForgetWhoWasAsked();
  for (std::vector<uint32_t>& due : credit_due_) std::erase(due, peer.index);
  for (auto& [handle, detour] : detours_) detour.rejecting.erase(peer.index);

  const auto unsent = RequestsAmong(loss.unsent);
  front_end_.ForEachSession([&](Session& session) {
    const auto partial = partial_replies.find(session.handle());
    Recover(session, peer, [&](Ticket ticket) {
      if (partial != partial_replies.end() && partial->second.ticket == ticket) return true;
      return !loss.orderly && !unsent.contains({session.handle(), ticket});
    });
    OnOutputTaken(session);
  });
  // The node has forgotten who read what.
  front_end_.subscriptions().InvalidateAll();
}

}  // namespace ringcache
