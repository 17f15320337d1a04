// Accepts connections for a gRPC server, on a thread of its own. gRPC's own listener takes any number of handshakes at
// once, and never accepts again after the process has once run out of descriptors.
//
// gRPC does not tell which connections have passed their handshake. So the limits count all that are still open and
// young enough to be in one.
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

  static constexpr size_t kMostYoung = 1024;
  static constexpr size_t kMostYoungOfOneHost = 256;

  // Binds at once, and throws if it cannot.
  explicit RpcListener(const Address& address);
  ~RpcListener();

  uint16_t port() const { return port_; }

  // Once. The sockets do not block.
  void Open(std::function<void(Descriptor)> admit);

 private:
  struct Arrival {
    Instant time;
    std::string host;
    int descriptor;
    ino_t inode;  // the descriptor has another once it is closed and used again
  };

  bool Admit(const Descriptor& socket);
  bool HasRoomFor(const std::string& host) const;

  EventLoop loop_;
  Listener listener_;
  uint16_t port_;
  std::deque<Arrival> young_;
  RareWarning crowded_;
  std::jthread thread_;
};

}  // namespace ringcache
