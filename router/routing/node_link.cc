#include "router/routing/node_link.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/net/protection.h"

namespace ringcache {
namespace {

using link::Kind;

constexpr int kPingAtTick = 2;
constexpr int kAskFromTick = 5;
// A node holds pongs like replies. So this must be longer than a primary takes to drop a silent replica from the map.
constexpr int kFailAtTick = 16;
constexpr int kTrimAtTick = 8;
constexpr Millis kLastWordsTime{50};

}  // namespace

NodeLink::NodeLink(Context& context, Member node) : context_(context), node_(std::move(node)), timer_(context.loop) {}

void NodeLink::ConnectNow() {
  backoff_ = {};
  Connect();
}

void NodeLink::Connect() {
  if (stream_) return;
  silent_ticks_ = 0;
  output_starts_a_frame_ = true;
  connection_ = std::make_shared<NodeLink*>(this);
  stream_ = ClusterProtection().Connect(context_.loop, node_.address);
  stream_->Start(*this, nullptr);
  ++context_.hello.attempt;
  link::Hello hello = context_.hello;
  hello.incarnation = node_.incarnation;
  Send({.kind = Kind::kHello}, hello.Encode());
  context_.owner.OnConnecting(*this);
}

void NodeLink::SendBorrowed(const link::Header& header, std::string_view body, Lender& lender) {
  Buffer& out = stream_->output();
  char* const at = out.Reserve(sizeof(header) + body.size());
  link::WriteHeader(at, header, body.size());
  out.Commit(at + sizeof(header));
  out.Borrow(body, lender);
  stream_->Flush();
}

void NodeLink::End(bool orderly) {
  const OwnedStream ended = std::move(stream_);
  connection_.reset();
  failing_ = true;
  const bool welcomed = std::exchange(welcomed_, false);
  timer_.After(backoff_, [this] { Connect(); });
  backoff_ = std::clamp(2 * backoff_, Millis(1), kTickPeriod);
  context_.owner.OnLost(*this, {welcomed, orderly, output_starts_a_frame_ ? ended->output().view() : "", last_heard_});
}

void NodeLink::Fail(const std::string& reason) {
  if (!stream_) return;
  if (!failing_)
    log::Warning("lost node {} at {}: {}", Printable(node_.id), Printable(node_.address.ToString()), Printable(reason));
  End(false);
}

void NodeLink::FailSoon(std::string reason) {
  if (welcomed_) timer_.After(kLastWordsTime, [this, reason = std::move(reason)] { Fail(reason); });
}

void NodeLink::OnEnd(const std::string& reason) { Fail(reason); }

void NodeLink::OnWritten() { output_starts_a_frame_ = stream_->output().empty() && !stream_->broken(); }

void NodeLink::OnInput() {
  last_heard_ = last_ticks_[0];
  silent_ticks_ = 0;
  Buffer& input = stream_->input();
  while (const link::Frame frame{input.view()}) {
    const Kind kind = frame.header().kind;
    if (kind == Kind::kRefusal) return Fail(std::string(frame.body()));
    if (kind == Kind::kGoodbye) return End(true);
    if (kind == Kind::kWelcome) {
      if (std::exchange(failing_, false)) log::Info("node {} is linked again", Printable(node_.id));
      welcomed_ = true;
      context_.owner.OnWelcome(*this);
    } else if (kind != Kind::kPong) {
      idle_ticks_ = 0;
      if (!context_.owner.OnFrame(*this, frame)) return Fail("it sent a frame that answers nothing");
    }
    input.Consume(frame.size());
  }
}

void NodeLink::Tick() {
  last_ticks_ = {last_ticks_[1], SteadyNow()};
  if (!stream_) return;
  // The backoff is reset here and not at the welcome. Otherwise a node that closes each link at once would be redialled
  // in a tight loop.
  if (welcomed_) backoff_ = {};
  if (++idle_ticks_ == kTrimAtTick) stream_->Trim();
  if (++silent_ticks_ == kFailAtTick) return Fail("it is silent");
  if (silent_ticks_ == kPingAtTick) Send({.kind = Kind::kPing});
  if (silent_ticks_ < kAskFromTick || !welcomed_) return;
  context_.control.AskWhetherBusy(node_, [&loop = context_.loop, connection = std::weak_ptr(connection_)] {
    loop.Post([connection] {
      if (const auto link = connection.lock()) (*link)->silent_ticks_ = std::min((*link)->silent_ticks_, kPingAtTick);
    });
  });
}

}  // namespace ringcache
