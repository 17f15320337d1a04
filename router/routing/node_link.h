// One event loop's link to one process of a node. It reconnects by itself, and detects failure by heartbeat: the link
// fails after 4 s of silence, unless another thread of the node confirms that a long command is running.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>

#include "common/link/hello.h"
#include "common/link/messages.h"
#include "common/net/event_loop.h"
#include "router/routing/control_plane.h"

namespace ringcache {

class NodeLink : private Stream::Handler {
 public:
  static constexpr Millis kTickPeriod{250};

  // What is known of the requests that a connection has left unanswered.
  struct Loss {
    bool welcomed = false;    // if not, there were none
    bool orderly = false;     // none of them has run
    std::string_view unsent;  // whole frames that never left this process
    Instant last_heard;       // the node was still heard from at about this time, or later
  };

  class Owner {
   public:
    virtual ~Owner() = default;

    // A new connection has sent its handshake. Send the state that the node needs about this loop now.
    virtual void OnConnecting(NodeLink& link) = 0;
    virtual void OnWelcome(NodeLink& link) = 0;

    // Returns false if the frame is unexpected.
    virtual bool OnFrame(NodeLink& link, const link::Frame& frame) = 0;

    // Nothing that was sent will be answered.
    virtual void OnLost(NodeLink& link, const Loss& loss) = 0;
  };

  // All the links of a loop share this. The node's incarnation is left out of `hello`.
  struct Context {
    EventLoop& loop;
    ControlPlane& control;
    Owner& owner;
    link::Hello hello;
  };

  NodeLink(Context& context, Member node);

  const Member& node() const { return node_; }

  // There is a connection, which may not have been welcomed yet.
  bool connected() const { return static_cast<bool>(stream_); }

  // Requests are sent only after the welcome, so that a failed connection attempt leaves none of them in doubt.
  bool welcomed() const { return welcomed_; }

  // It is connected, and the node has not failed or said goodbye since its last welcome.
  bool healthy() const { return connected() && !failing_; }

  // Only while connected.
  void Send(const link::Header& header, std::string_view body = {}) {
    link::AppendFrame(stream_->output(), header, body);
    stream_->Flush();
  }

  template <link::Fields T>
  void Send(const link::Header& header, const T& fields, std::string_view payload = {}, std::string_view more = {}) {
    link::BeginFrame(stream_->output(), header, fields, payload.size() + more.size());
    stream_->output().Append(payload);
    stream_->output().Append(more);
    stream_->Flush();
  }
  void SendBorrowed(const link::Header& header, std::string_view body, Lender& lender);

  // May be called while disconnected. A node forgets a link's clients when the link ends, so a lost notice does no
  // harm.
  void Notify(uint32_t client, link::Notice::What what) {
    if (welcomed_) Send({.client = client}, link::Notice{what});
  }

  // Resets the backoff, and connects now unless it is connected.
  void ConnectNow();

  // Closes the connection, if there is one. The link then reconnects.
  void Fail(const std::string& reason);

  // Likewise, but what the node has sent already is read first.
  void FailSoon(std::string reason);

  // Every kTickPeriod.
  void Tick();

 private:
  void OnInput() override;
  void OnWritten() override;
  void OnEnd(const std::string& reason) override;

  void Connect();
  void End(bool orderly);

  Context& context_;
  Member node_;
  OwnedStream stream_;
  std::shared_ptr<NodeLink*> connection_;  // lasts as long as the stream, for answers from other threads
  Timer timer_;                            // while connected for FailSoon, and otherwise for the next connection
  Millis backoff_{0};
  bool welcomed_ = false;
  bool failing_ = false;
  bool output_starts_a_frame_ = true;
  int silent_ticks_ = 0;  // counted, not timed, so that a pause of the router is not the node's silence
  int idle_ticks_ = 0;

  // Input is dated to the tick before last, so that input which is read just after a long pause of the router counts as
  // old.
  std::array<Instant, 2> last_ticks_{SteadyNow(), SteadyNow()};
  Instant last_heard_;
};

}  // namespace ringcache
