#include "common/net/event_loop.h"

#include <utility>

#include "common/net/reactor.h"
#include "common/net/tcp.h"

namespace ringcache {

EventLoop::EventLoop() : reactor_(Reactor::make()) {}
EventLoop::~EventLoop() = default;

void EventLoop::Run() { reactor_->Run(); }
void EventLoop::Stop() { reactor_->Stop(); }
void EventLoop::RunReady() { reactor_->RunReady(); }
void EventLoop::Post(std::function<void()> task) { reactor_->Post(std::move(task)); }
void EventLoop::AtEndOfTurn(std::function<void()> task) { reactor_->RunAtEndOfTurn(std::move(task)); }
void EventLoop::BeforeWrites(std::function<void()> task) { reactor_->before_writes = std::move(task); }

void EventLoop::OnSignals(std::initializer_list<int> signals, std::function<void(int)> handler) {
  reactor_->OnSignals(signals, std::move(handler));
}

OwnedStream EventLoop::Adopt(Descriptor socket) { return AdoptTcpStream(*this, std::move(socket), {}); }
OwnedStream EventLoop::Connect(const Address& address) { return ConnectTcpStream(*this, address, {}); }

Micros EventLoop::BusyFor() const {
  const Instant began = reactor_->turn_began();
  return began == Instant() ? Micros() : std::chrono::duration_cast<Micros>(SteadyNow() - began);
}

Micros EventLoop::longest_turn() const { return reactor_->longest_turn; }
void EventLoop::ResetLongestTurn() { reactor_->longest_turn = {}; }

}  // namespace ringcache
