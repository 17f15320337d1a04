#include "node/server/router_link.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/net/protection.h"

namespace ringcache {
namespace {

using link::Frame;
using link::Header;
using link::Kind;

constexpr size_t kMaxHelloSize = 256;
constexpr uint32_t kMaxClients = 1 << 20;
constexpr int kBatchesPerTurn = 32;
constexpr int kKeepAliveSeconds = 30;
constexpr int kHelloSeconds = 5;

// Events have no credit, because a router always reads. This is for one that has stopped.
constexpr size_t kMaxUnreadEventBytes = 256 << 20;

bool IsRequest(const Frame& frame) {
  const Kind kind = frame.header().kind;
  return kind == Kind::kCommand || kind == Kind::kSlotsCommand || kind == Kind::kReissue;
}

}  // namespace

RouterLink::RouterLink(LinkServer& server, OwnedStream stream)
    : server_(server), stream_(std::move(stream)), write_timer_(server.loop()) {
  stream_->SetKeepAlive(kKeepAliveSeconds);
  stream_->Start(*this, nullptr);
}

void RouterLink::Close() {
  if (std::exchange(closed_, true)) return;
  if (stream_) stream_->Close();
  End();
  if (hello_) server_.OnLinkChanged();
}

void RouterLink::End() {
  if (!std::exchange(ended_, true)) server_.engine().Forget(*this);
}

void RouterLink::SayGoodbye() {
  if (!serving()) return;
  for (uint32_t id = 0; id < clients_.size(); ++id) {
    clients_[id].credit = INT64_MAX;
    if (clients_[id].backlog) SendPieces(id);
  }
  link::AppendFrame(stream_->output(), {.kind = Kind::kGoodbye});
  stream_->Flush();
  stream_->PauseReading(false);
  End();
}

void RouterLink::Abandon(std::string_view fault) {
  log::Warning("closed the link from {}: {}", stream_->remote().ToString(), fault);
  Close();
}

void RouterLink::Tick() {
  ++quiet_seconds_;
  if (!serving() && quiet_seconds_ > kHelloSeconds) Close();
  if (quiet_seconds_ == 2 && !closed_) stream_->Trim();
}

void RouterLink::OnInput() {
  if (ended_) return stream_->input().Consume(stream_->input().size());
  if (!hello_) Greet();
  if (hello_ && !continues_) Advance();
}

void RouterLink::OnWritten() {
  if (!stream_->write_blocked()) unread_event_bytes_ = 0;
  if (refused_) Close();
}

void RouterLink::OnEnd(const std::string& /*reason*/) { Close(); }

void RouterLink::Greet() {
  const std::string_view input = stream_->input().view();
  if (refused_ || input.size() < sizeof(Header)) return;
  const auto header = Load<Header>(input.data());
  if ((header.kind != Kind::kHello && header.kind != Kind::kTransfer) || header.size > kMaxHelloSize) {
    static RareWarning strangers;
    strangers.Write(fmt::format("closed the link from {}: this port is for routers; clients connect to a router",
                                stream_->remote().ToString()));
    return Close();
  }
  const Frame frame(input);
  if (!frame) return;
  stream_->input().Consume(frame.size());
  if (header.kind == Kind::kTransfer) {
    closed_ = ended_ = true;
    return server_.role().Accept(std::string(frame.body()), std::move(stream_));
  }
  const auto hello = link::Hello::Decode(frame.body());
  const std::string_view refusal = hello ? server_.Admit(*hello) : "the handshake is malformed";
  refused_ = !refusal.empty();
  if (hello && !refused_) hello_ = hello;
  if (hello_) stream_->set_held_replies(&server_.held_replies());
  link::AppendFrame(stream_->output(), {.kind = refused_ ? Kind::kRefusal : Kind::kWelcome}, refusal);
  stream_->Flush();
  if (!hello_) return;
  server_.engine().functions().AppendFrame(stream_->output());
  server_.engine().Add(*this);
  server_.OnLinkChanged();
}

void RouterLink::Advance() {
  Buffer& input = stream_->input();
  continues_ = false;
  for (int batches = 0; !ended_; ++batches) {
    const Frame frame(input.view());
    if (!frame) break;
    if (batches == kBatchesPerTurn) {
      continues_ = true;
      server_.loop().Post([self = shared_from_this()] { self->Advance(); });
      break;
    }
    if (ServeBatch(input, RequestBatch::kCapacity, false)) continue;
    ServeControl(frame);
    input.Consume(frame.size());
  }
  if (ended_) return;
  // A ping may be stuck behind a long request, so its progress is answered instead.
  if (!continues_ && input.size() > link::kChunkSize) link::AppendFrame(stream_->output(), {.kind = Kind::kPong});
  stream_->PauseReading(continues_);
  stream_->Flush();
}

// Serves up to `most` requests from the front of `frames`. Returns false if it starts with none.
bool RouterLink::ServeBatch(Buffer& frames, size_t most, bool from_backlog) {
  RequestBatch& batch = server_.batch();
  batch.Clear();
  RequestParser parser;
  std::string_view rest = frames.view();
  while (batch.size() < most) {
    const Frame frame(rest);
    if (!frame || !IsRequest(frame)) break;
    std::string_view body = frame.body();
    rest.remove_prefix(frame.size());
    if (frame.header().kind == Kind::kReissue) body.remove_prefix(std::min(body.size(), sizeof(uint64_t)));
    const bool addressed = frame.header().kind != Kind::kSlotsCommand || link::TakeSlotRanges(body, ranges_);
    if (!addressed || frame.header().client >= kMaxClients || !body.starts_with('*') ||
        batch.Add(parser, body).consumed != body.size()) [[unlikely]] {
      server_.engine().BeginBatch();  // so that it keeps nothing of these
      Abandon("it sent a malformed request");
      return true;
    }
    server_.engine().Announce(batch.requests().back(), frame.header().slot);
    if (frame.header().kind == Kind::kSlotsCommand) break;  // there is one place for ranges
  }
  if (batch.size() == 0) return false;
  if (from_backlog && MustWait(Frame(frames.view()), batch.requests().front())) {
    server_.engine().BeginBatch();
    return true;
  }

  quiet_seconds_ = 0;
  server_.engine().BeginBatch();
  for (size_t i = 0; i < batch.size() && !ended_; ++i) {
    const Frame frame(frames.view());
    const Header& header = frame.header();
    frames.Consume(frame.size());
    if (header.client >= clients_.size()) clients_.resize(header.client + 1);
    const Client& client = clients_[header.client];
    if (from_backlog || (client.credit > 0 && !client.backlog && !MustWait(frame, batch.requests()[i]))) [[likely]] {
      Execute(frame, batch.requests()[i]);
    } else {
      BacklogOf(header.client).frames.Append(frame.bytes());
    }
  }
  return true;
}

// Whether the request is a write that a replica or a move has no room for. If so, its client is resumed in a moment.
bool RouterLink::MustWait(const Frame& frame, const Request& request) {
  const Primary* const primary = server_.role().primary();
  if (primary == nullptr || !primary->WritesMustWait(frame.header().slot) || !Engine::Runs(request)) [[likely]]
    return false;
  if (!request.command->Has(kWrite | kMayWrite) && request.command->id != CommandId::kExec) return false;
  if (waiting_writers_.empty()) {
    write_timer_.After(Millis(1), [this] {
      for (const uint32_t id : std::exchange(waiting_writers_, {})) Resume(id);
    });
  }
  waiting_writers_.push_back(frame.header().client);
  return true;
}

bool RouterLink::Owns(const Request& request, const Caller& caller) const {
  const SlotSet& served = server_.engine().keyspace().served();
  if (caller.slot != kManySlots) return caller.slot < kSlotCount && served[caller.slot];
  bool owned = true;
  for (const SlotRange& range : caller.slots) {
    for (SlotId slot = range.begin; slot < range.end; ++slot) owned &= served[slot];
  }
  const bool split = IsSplit(request.command->route);
  request.command->keys.ForEach(request.args,
                                [&](std::string_view key, const KeyRun&) { owned &= split && served[KeySlot(key)]; });
  return owned;
}

void RouterLink::Execute(const Frame& frame, const Request& request) {
  const Header& header = frame.header();
  if (!Engine::Runs(request)) [[unlikely]]
    return Abandon("it sent a command that this node does not run");
  Caller caller{.who = {this, header.client}, .request = header.request, .slot = header.slot, .flags = header.flags};
  if (header.kind == Kind::kSlotsCommand) caller.slots = ranges_;
  if (header.kind == Kind::kReissue)
    caller.waited = std::clamp<uint64_t>(Load<uint64_t>(frame.body().data()), 1, UINT32_MAX * 1000UL);
  Buffer& out = stream_->output();
  size_t start = out.size();
  link::AppendFrame(out, {.client = header.client, .request = header.request, .kind = Kind::kNotOwner});
  if (bool& rejecting = clients_[header.client].rejecting; rejecting || !Owns(request, caller)) [[unlikely]] {
    rejecting = true;
    return;
  }

  Engine& engine = server_.engine();
  const uint64_t functions_before = engine.functions().version();
  Reply reply(out, caller.protocol());
  reply.set_may_borrow(true);
  const Engine::Outcome outcome = engine.Execute(request, caller, reply);
  if (engine.functions().version() != functions_before) [[unlikely]] {
    // The router must have the new libraries before the client has the reply.
    const std::string unsealed(out.view().substr(start));
    out.Truncate(start);
    engine.functions().AppendFrame(out);
    start = out.size();
    out.Append(unsealed);
  }
  outcome == Engine::Outcome::kAnswered ? SealReply(start, header.client, header.request) : out.Truncate(start);
  if (outcome == Engine::Outcome::kSuspended) BacklogOf(header.client).suspended = true;
  engine.FollowUp();
}

void RouterLink::ServeNotice(const Frame& frame) {
  if (frame.header().kind == Kind::kResume) {
    if (frame.header().client < clients_.size()) clients_[frame.header().client].rejecting = false;
    return;
  }
  server_.engine().OnNotice({this, frame.header().client}, static_cast<link::Notice>(frame.header().flags));
}

void RouterLink::ServeControl(const Frame& frame) {
  const Header& header = frame.header();
  Client* const client = header.client < clients_.size() ? &clients_[header.client] : nullptr;
  switch (header.kind) {
    case Kind::kPing: return link::AppendFrame(stream_->output(), {.kind = Kind::kPong});
    case Kind::kReport:
    case Kind::kResetCounters:
    case Kind::kSync: return SendStats(header.kind);
    case Kind::kScript: return scripts_.Add(frame.body());
    case Kind::kFunctions: return server_.engine().functions().Supply(frame.body());
    case Kind::kForgetScript:
      scripts_.Forget(frame.body());
      if (backlogs_ == 0) scripts_.DropForgotten();
      return;
    case Kind::kKeepScript: return server_.engine().KeepScript(frame.body());
    case Kind::kResume:
    case Kind::kNotice:
      return client != nullptr && client->backlog ? client->backlog->frames.Append(frame.bytes()) : ServeNotice(frame);
    case Kind::kSubscribe:
      if (header.flags >= link::kTopicKinds) break;
      return server_.engine().observers().topics.Set(*this, static_cast<link::Topic>(header.flags), frame.body(),
                                                     header.request);
    case Kind::kCredit:
      if (client == nullptr) break;
      client->credit += header.request;
      return Resume(header.client);
    default: break;
  }
  Abandon("it sent a frame that makes no sense");
}

void RouterLink::SendStats(Kind question) {
  Stats stats;
  if (question == Kind::kReport) {
    server_.engine().Report(stats);
    stats.AddCpuTime();
    stats.Add("eventloop_duration_max", server_.loop().longest_turn().count());
  } else if (question == Kind::kResetCounters) {
    server_.engine().ResetCounters();
    server_.loop().ResetLongestTurn();
  }
  Buffer body;
  Reply reply(body, Protocol::kResp2);
  stats.Write(reply);
  link::AppendFrame(stream_->output(), {.kind = Kind::kStats}, body.view());
}

RouterLink::Backlog& RouterLink::BacklogOf(uint32_t id) {
  std::unique_ptr<Backlog>& backlog = clients_[id].backlog;
  if (!backlog) {
    backlog = std::make_unique<Backlog>();
    ++backlogs_;
  }
  return *backlog;
}

// The output ends with a header's place at `start`, and then the reply.
void RouterLink::SealReply(size_t start, uint32_t id, uint32_t request) {
  Buffer& out = stream_->output();
  const size_t size = out.size() - start - sizeof(Header);
  if (size <= link::kChunkSize) [[likely]] {
    link::WriteHeader(out.data() + start, {.client = id, .request = request, .kind = Kind::kReply}, size);
    clients_[id].credit -= static_cast<int64_t>(size);
    return;
  }
  // The backlog takes over the buffer that holds the large reply, and what came before it is copied instead.
  Backlog& backlog = BacklogOf(id);
  backlog.request = request;
  std::swap(backlog.reply, out);
  out.Clear();
  backlog.reply.MoveFront(start, out);
  backlog.reply.Consume(sizeof(Header));
  SendPieces(id);
}

void RouterLink::DeliverReply(uint32_t client, uint32_t request, std::string_view reply) {
  if (ended_) return;
  Buffer& out = stream_->output();
  Backlog* const backlog = clients_[client].backlog.get();
  if (backlog != nullptr && std::exchange(backlog->suspended, false)) {
    if (server_.engine().keeps_functions())
      server_.engine().functions().AppendFrame(out);  // a transaction may have changed them
    server_.loop().Post([self = shared_from_this(), client] { self->Resume(client); });
  }
  const size_t start = out.size();
  link::AppendFrame(out, {}, reply);
  SealReply(start, client, request);
  stream_->Flush();
}

void RouterLink::Reject(uint32_t client, uint32_t request) {
  if (ended_) return;
  clients_[client].rejecting = true;
  link::AppendFrame(stream_->output(), {.client = client, .request = request, .kind = Kind::kNotOwner});
  stream_->Flush();
}

void RouterLink::DeliverEvents(std::string_view frames) {
  if (ended_) return;
  if (unread_event_bytes_ > kMaxUnreadEventBytes) return Abandon("the router is not reading its events");
  if (stream_->write_blocked()) unread_event_bytes_ += frames.size();
  stream_->output().Append(frames);
  stream_->Flush();
}

void RouterLink::SendPieces(uint32_t id) {
  Client& client = clients_[id];
  Buffer& reply = client.backlog->reply;
  Buffer& out = stream_->output();
  while (!reply.empty() && client.credit > 0) {
    const size_t size = std::min<size_t>(reply.size(), link::kChunkSize);
    const auto more = static_cast<SlotId>((reply.size() - 1) / link::kChunkSize);
    const Kind kind = more == 0 ? Kind::kReply : Kind::kReplyPart;
    char* const header = out.Reserve(sizeof(Header) + size);
    link::WriteHeader(header, {.client = id, .request = client.backlog->request, .slot = more, .kind = kind}, size);
    out.Commit(header + sizeof(Header));
    reply.MoveFront(size, out);
    client.credit -= static_cast<int64_t>(size);
  }
}

void RouterLink::Resume(uint32_t id) {
  Client& client = clients_[id];
  if (!client.backlog || ended_) return;
  Backlog& backlog = *client.backlog;
  SendPieces(id);
  // One at a time, since any of them may spend the credit again.
  while (!backlog.frames.empty() && client.credit > 0 && !backlog.suspended && !ended_) {
    if (const size_t waiting = waiting_writers_.size(); ServeBatch(backlog.frames, 1, true)) {
      if (waiting_writers_.size() != waiting) break;
      continue;
    }
    const Frame notice(backlog.frames.view());
    ServeNotice(notice);
    backlog.frames.Consume(notice.size());
  }
  stream_->Flush();
  if (!backlog.reply.empty() || !backlog.frames.empty() || backlog.suspended) return;
  client.backlog.reset();
  if (--backlogs_ == 0) scripts_.DropForgotten();
}

}  // namespace ringcache
