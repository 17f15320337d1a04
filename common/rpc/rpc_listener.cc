#include "common/rpc/rpc_listener.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/stat.h>

#include <algorithm>

namespace ringcache {
namespace {

ino_t InodeOf(int descriptor) {
  struct stat facts{};
  return fstat(descriptor, &facts) == 0 ? facts.st_ino : 0;
}

// Empty if the peer has already disconnected.
std::string PeerHostOf(const Descriptor& socket) {
  sockaddr_storage storage{};
  socklen_t size = sizeof(storage);
  auto* const peer = reinterpret_cast<sockaddr*>(&storage);
  char host[NI_MAXHOST];
  const bool known = getpeername(socket.get(), peer, &size) == 0 &&
                     getnameinfo(peer, size, host, sizeof(host), nullptr, 0, NI_NUMERICHOST) == 0;
  return known ? host : "";
}

}  // namespace

RpcListener::RpcListener(const Address& address) : listener_(loop_, address), port_(listener_.port()) {}

RpcListener::~RpcListener() { loop_.Stop(); }

void RpcListener::Open(std::function<void(Descriptor)> admit) {
  listener_.Accept([this, admit = std::move(admit)](Descriptor socket) {
    if (!Admit(socket)) return;
    const int on = 1;
    setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    fcntl(socket.get(), F_SETFL, O_NONBLOCK);
    admit(std::move(socket));
  });
  thread_ = std::jthread([this] { loop_.Run(); });
}

bool RpcListener::Admit(const Descriptor& socket) {
  const std::string host = PeerHostOf(socket);
  if (host.empty()) return false;
  const Instant now = SteadyNow();
  while (!recent_.empty() && now - recent_.front().time > kTimeForHandshake) recent_.pop_front();
  if (!HasRoomFor(host))
    std::erase_if(recent_, [](const Connection& one) { return InodeOf(one.descriptor) != one.inode; });
  if (!HasRoomFor(host)) {
    crowded_.Write(fmt::format("refused a connection from {}: --admin-port has too many new ones", host));
    return false;
  }
  recent_.push_back({now, host, socket.get(), InodeOf(socket.get())});
  return true;
}

bool RpcListener::HasRoomFor(const std::string& host) const {
  return recent_.size() < kMostRecent &&
         static_cast<size_t>(std::ranges::count(recent_, host, &Connection::host)) < kMostRecentPerHost;
}

}  // namespace ringcache
