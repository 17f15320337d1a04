// Accepts connections for a gRPC server, on a thread of its own. gRPC's own listener takes any number of handshakes at
// once, and never accepts again after the process has once run out of descriptors.
//
// gRPC does not tell which connections have passed their handshake. So the limits count every open connection that
// was accepted less than kTimeForHandshake ago.
#pragma once

#include <sys/types.h>

#include <deque>
#include <functional>
#include <string>
#include <thread>

#include "common/net/protection.h"

namespace ringcache {

class RpcListener {
 public:
  // gRPC must close a connection whose handshake takes longer.
  static constexpr Millis kTimeForHandshake{10'000};

  static constexpr size_t kMostRecent = 1024;
  static constexpr size_t kMostRecentPerHost = 256;

  // Binds at once, and throws if it cannot.
  explicit RpcListener(const Address& address);
  ~RpcListener();

  uint16_t port() const { return port_; }

  // Starts accepting. Call it once. The sockets that `admit` gets are non-blocking.
  void Open(std::function<void(Descriptor)> admit);

 private:
  struct Connection {
    Instant time;
    std::string host;
    int descriptor;
    ino_t inode;  // tells whether the descriptor has since been closed or reused
  };

  bool Admit(const Descriptor& socket);
  bool HasRoomFor(const std::string& host) const;

  EventLoop loop_;
  Listener listener_;
  uint16_t port_;
  std::deque<Connection> recent_;
  RareWarning crowded_;
  std::jthread thread_;
};

}  // namespace ringcache
