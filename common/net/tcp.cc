// TCP behind Stream.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <optional>

#include "common/net/event_loop.h"
#include "common/net/reactor.h"
#include "common/net/secure_channel.h"

namespace ringcache {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using Socket = asio::basic_stream_socket<tcp, asio::io_context::executor_type>;

// A connection's reads start small and grow while they come back full.
constexpr size_t kMinRead = 1 << 10;
constexpr size_t kMaxRead = 128 << 10;

// Encrypting more in one turn would keep the other connections waiting.
constexpr size_t kMaxSealed = 256 << 10;

// As many as Asio writes at once.
constexpr size_t kMaxPieces = 64;
using Pieces = std::array<std::string_view, kMaxPieces>;

constexpr std::chrono::seconds kTimeToEstablish(10);

// What a protected stream has besides.
struct Handshake {
  Handshake(const Protection& protection, Side side) : channel(protection, side), called(side == Side::kCalled) {}

  SecureChannel channel;
  bool called;
  std::optional<Timer> deadline;

  // The front of the output that is in the secure channel. It counts as unwritten until all of that has left.
  size_t sealed = 0;
};

Address ToAddress(const tcp::endpoint& endpoint) { return {endpoint.address().to_string(), endpoint.port()}; }

class TcpStream final : public Stream, public Reactor::Writer {
 public:
  TcpStream(Reactor& reactor, Address peer) : reactor_(reactor), socket_(reactor.io()), peer_(std::move(peer)) {}

  TcpStream(Reactor& reactor, Descriptor socket) : reactor_(reactor), socket_(reactor.io()) {
    // The protocol given here matters only to calls that open a socket.
    error_code error;
    if (socket_.assign(tcp::v6(), socket.get(), error)) return;
    socket.Release();
    peer_ = ToAddress(socket_.remote_endpoint(error));
    connected_ = true;
  }

  // Before it is started. A caller has its own patience.
  void Protect(EventLoop& loop, const Protection& protection, Side side) {
    secure_ = std::make_unique<Handshake>(protection, side);
    if (side == Side::kCaller) return;
    secure_->deadline.emplace(loop).After(kTimeToEstablish, [this] {
      secure_->channel.Fail("its handshake took too long");
      Abort();
    });
  }

  void Start(Handler& handler, Traffic* traffic) override {
    handler_ = &handler;
    if (traffic != nullptr) traffic_ = traffic;
    if (connected_) return Begin();
    auto resolver = std::make_shared<tcp::resolver>(reactor_.io());
    resolver->async_resolve(peer_.host, std::to_string(peer_.port), tcp::resolver::numeric_service,
                            [self = Self(), resolver](error_code error, const auto& endpoints) {
                              error || self->handler_ == nullptr ? self->End(error) : self->ConnectTo(endpoints);
                            });
  }

  void Close() override {
    if (secure_ && connected_ && secure_->channel.outgoing().empty()) {
      secure_->channel.Finish();
      SendOutgoing();
    }
    if (secure_) secure_->deadline.reset();
    handler_ = nullptr;
    connected_ = false;
    error_code ignored;
    std::ignore = socket_.close(ignored);
    output_.Release();
  }

  void PauseReading(bool paused) override {
    paused_ = paused;
    Read();
  }

  void Trim() override {
    if (!output_.empty()) return;
    output_.Release();
    if (secure_ && input_.empty()) input_.Release();
    if (secure_ && secure_->channel.outgoing().empty()) secure_->channel.outgoing().Release();
    if (!Landing().empty() || Landing().capacity() <= kMinRead) return;
    // The read under way has the buffer. It starts again with a small one.
    error_code ignored;
    std::ignore = socket_.cancel(ignored);
  }

  void SetKeepAlive(int seconds) override {
    constexpr int kLongestTime = 32767;  // Linux refuses more
    constexpr int kProbes = 3;
    seconds = std::min(seconds, kLongestTime);
    SetOption(SOL_SOCKET, SO_KEEPALIVE, seconds > 0 ? 1 : 0);
    if (seconds == 0) return;
    SetOption(IPPROTO_TCP, TCP_KEEPIDLE, seconds);
    SetOption(IPPROTO_TCP, TCP_KEEPINTVL, std::max(1, seconds / kProbes));
    SetOption(IPPROTO_TCP, TCP_KEEPCNT, kProbes);
  }

  Address local() const override {
    error_code ignored;
    return ToAddress(socket_.local_endpoint(ignored));
  }
  Address remote() const override { return peer_; }
  int descriptor() override { return socket_.native_handle(); }

 private:
  std::shared_ptr<TcpStream> Self() { return std::static_pointer_cast<TcpStream>(shared_from_this()); }

  // Where the socket's bytes go.
  Buffer& Landing() { return secure_ ? secure_->channel.incoming() : input_; }

  // This fails only on a connection that is already broken, which the next read reports.
  void SetOption(int level, int name, int value) { setsockopt(descriptor(), level, name, &value, sizeof(value)); }

  void ConnectTo(const tcp::resolver::results_type& endpoints) {
    asio::async_connect(socket_, endpoints, [self = Self()](error_code error, const tcp::endpoint&) {
      if (error || self->handler_ == nullptr) return self->End(error);
      self->connected_ = true;
      self->Begin();
      self->Flush();
    });
  }

  void Begin() {
    error_code ignored;
    std::ignore = socket_.non_blocking(true, ignored);
    SetOption(IPPROTO_TCP, TCP_NODELAY, 1);
    if (secure_ && !secure_->channel.outgoing().empty()) Flush();
    Read();
  }

  void End(error_code error) {
    reactor_.Enter();
    ended_ = true;
    if (secure_ && connected_ && !secure_->channel.established()) Sever();
    const bool explained = secure_ && !secure_->channel.fault().empty();
    if (handler_ != nullptr) handler_->OnEnd(explained ? secure_->channel.fault() : error.message());
  }

  void Read() {
    if (reading_ || paused_ || ended_ || !connected_) return;
    reading_ = true;
    Buffer& landing = Landing();
    if (landing.empty()) landing.Clear();
    char* const room = landing.Reserve(read_size_);
    const size_t size = std::min(landing.room(), std::max(kMaxRead, landing.size()));
    socket_.async_read_some(asio::buffer(room, size),
                            [self = Self(), room](error_code error, size_t got) { self->OnRead(error, room, got); });
  }

  void OnRead(error_code error, char* room, size_t size) {
    if (handler_ == nullptr) return;
    if (error == asio::error::operation_aborted) {
      read_size_ = kMinRead;
      if (Landing().empty()) Landing().Release();
    } else if (error) {
      return End(error);
    } else {
      reactor_.Enter();
      if (size >= read_size_) read_size_ = std::min(2 * size, kMaxRead);
      Landing().Commit(room + size);
      if (secure_) [[unlikely]]
        size = Unseal();
      traffic_->bytes_in += size;
      if (size != 0) handler_->OnInput();
    }
    reading_ = false;
    Read();
  }

  // Returns by how much the input has grown. An end is left for the next read to find, as on any connection.
  [[gnu::noinline]] size_t Unseal() {
    SecureChannel& channel = secure_->channel;
    if (input_.empty()) input_.Clear();
    const size_t before = input_.size();
    const bool was_established = channel.established();
    channel.Open(input_);
    if (channel.established()) secure_->deadline.reset();
    if (!channel.fault().empty()) {
      Abort();
    } else if (!channel.outgoing().empty() || (channel.established() && !was_established && !output_.empty())) {
      Flush();
    }
    if (channel.finished()) shutdown(descriptor(), SHUT_RD);
    if (channel.needless()) secure_.reset();
    return input_.size() - before;
  }

  // Tells the peer what the secure channel has to say of its fault, if the socket takes that at once.
  void Abort() {
    static RareWarning refusals;
    if (broken_) return;
    if (secure_->called)
      refusals.Write(fmt::format("refused a connection from {}: {}", peer_.ToString(), secure_->channel.fault()));
    SendOutgoing();
    Sever();
  }

  void ScheduleFlush() override { reactor_.WriteAtEndOfTurn(Self()); }

  void Write() override {
    flush_due_ = false;
    if (!connected_) return;
    const size_t admitted = held_replies_ != nullptr ? held_replies_->Admit(*this) : output_.size();
    if (write_blocked_) return;
    const bool all_sent = secure_ ? SendSealed(admitted) : admitted == 0 || Send(admitted);
    if (output_.empty()) output_.Clear();
    if (!all_sent) {
      write_blocked_ = true;
      socket_.async_wait(Socket::wait_write, [self = Self()](error_code) {
        self->write_blocked_ = false;
        self->Flush();
      });
    }
    handler_->OnWritten();
  }

  // These two return false if the peer takes no more for now.
  bool Send(size_t size) {
    while (size != 0) {
      Pieces room;
      const auto pieces = output_.Gather(size, room);
      size_t offered = 0;
      for (const std::string_view piece : pieces) offered += piece.size();
      const size_t sent = pieces.size() == 1 ? WriteSome(asio::buffer(pieces.front())) : WritePieces(pieces);
      CountSent(sent);
      if (sent < offered) return broken_;
      size -= sent;
    }
    return true;
  }

  [[gnu::noinline]] size_t WritePieces(std::span<std::string_view> pieces) {
    std::array<asio::const_buffer, kMaxPieces> buffers;
    std::ranges::transform(pieces, buffers.begin(), [](std::string_view piece) { return asio::buffer(piece); });
    return WriteSome(std::span(buffers).first(pieces.size()));
  }

  [[gnu::noinline]] bool SendSealed(size_t size) {
    SecureChannel& channel = secure_->channel;
    if (!broken_ && channel.established() && secure_->sealed == 0 && size != 0) {
      Pieces room;
      for (const std::string_view piece : output_.Gather(std::min(size, kMaxSealed), room)) {
        channel.Seal(piece);
        secure_->sealed += piece.size();
      }
      if (!channel.fault().empty()) Abort();
    }
    broken_ ? Sever() : SendOutgoing();
    if (broken_) return true;
    if (!channel.outgoing().empty()) return false;
    channel.outgoing().Clear();
    if (channel.established() && size > secure_->sealed) Flush();
    CountSent(std::exchange(secure_->sealed, 0));
    return true;
  }

  void SendOutgoing() {
    Buffer& outgoing = secure_->channel.outgoing();
    if (!outgoing.empty()) outgoing.Consume(WriteSome(asio::buffer(outgoing.view())));
  }

  template <class Buffers>
  size_t WriteSome(const Buffers& buffers) {
    error_code error;
    const size_t sent = socket_.write_some(buffers, error);
    if (error && error != asio::error::would_block) Sever();
    return sent;
  }

  void CountSent(size_t size) {
    traffic_->bytes_out += size;
    output_.Consume(size);
    if (held_replies_ != nullptr) HeldReplies::Sent(*this, size);
  }

  // Nothing may follow the gap, so later writes must fail too.
  void Sever() override {
    broken_ = true;
    error_code ignored;
    std::ignore = socket_.shutdown(Socket::shutdown_both, ignored);
    output_.Consume(output_.size());
    holds_ = {};
  }

  Reactor& reactor_;
  Socket socket_;
  Address peer_;
  std::unique_ptr<Handshake> secure_;
  Handler* handler_ = nullptr;
  Traffic uncounted_;
  Traffic* traffic_ = &uncounted_;
  size_t read_size_ = kMinRead;
  bool connected_ = false;
  bool reading_ = false;
  bool paused_ = false;
  bool ended_ = false;
};

}  // namespace

OwnedStream EventLoop::Adopt(Descriptor socket) {
  return OwnedStream(std::make_shared<TcpStream>(*reactor_, std::move(socket)));
}

OwnedStream EventLoop::Connect(const Address& address) {
  return OwnedStream(std::make_shared<TcpStream>(*reactor_, address));
}

OwnedStream Protection::Adopt(EventLoop& loop, Descriptor socket) const {
  auto stream = std::make_shared<TcpStream>(loop.reactor(), std::move(socket));
  if (any()) stream->Protect(loop, *this, Side::kCalled);
  return OwnedStream(std::move(stream));
}

OwnedStream Protection::Connect(EventLoop& loop, const Address& address) const {
  auto stream = std::make_shared<TcpStream>(loop.reactor(), address);
  if (any()) stream->Protect(loop, *this, Side::kCaller);
  return OwnedStream(std::move(stream));
}

}  // namespace ringcache
