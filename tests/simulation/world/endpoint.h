// Simulated TCP, as the kernel keeps it: the ends of connections, and the ports that listen. Nothing here blocks.
// A connection has a bounded window, delivers its bytes in pieces of any size, and closes when its process ends.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/address.h"
#include "tests/simulation/world/channel.h"

namespace ringcache::simulation {

// Makes a machine, and gives it its name as an address.
Machine& AddMachine(const std::string& name);

// Endpoints are never destroyed.
class Endpoint {
 public:
  // How many bytes a sender may be ahead of its reader.
  static inline size_t window = 64 << 10;

  // From the current process.
  static Endpoint& Connect(const Address& address);

  // The established ones of the machine's process.
  static std::vector<Endpoint*> OpenOn(const Machine& machine);

  // Called outside all threads when the endpoint connects, fails, or gets input or room to write.
  std::function<void()> on_change = [] {};

  bool connected() const { return connected_; }

  // Why no more input will come, once Read has taken what there is. Empty until then.
  std::string_view failure() const { return input_.empty() ? failure_ : std::string_view(); }

  bool readable() const { return !input_.empty(); }
  std::string Read(size_t most);

  // Whether Write would take a byte or fail.
  bool writable() const { return broken_ || unread_output_ < window; }

  // Returns how many bytes it took, or nothing if the connection is broken.
  std::optional<size_t> Write(std::string_view bytes);

  void ShutdownInput();
  void Shutdown();
  void Close();

  // A fault: both ends are reset when this many more bytes have arrived here.
  void CutAfter(size_t bytes) { bytes_until_cut_ = bytes; }

  const Address& local() const { return local_; }
  const Address& remote() const { return peer_->local_; }

 private:
  Endpoint(Machine& machine, uint16_t port, Machine& peer_machine);

  void BelongTo(Process& process);
  void OnCalled();
  void Receive(const std::string& bytes);
  void Fail(std::string_view reason);
  void ResetPeer();

  Machine& machine_;
  Address local_;
  Channel channel_;  // to the peer
  Endpoint* peer_ = nullptr;
  std::string input_;
  std::string_view failure_;
  size_t unread_output_ = 0;
  std::optional<size_t> bytes_until_cut_;
  bool connected_ = false;
  bool broken_ = false;  // writes fail
  bool closed_ = false;  // what arrives is answered with a reset
};

// Listens while it lives, and while the current process does.
class ListeningPort {
 public:
  explicit ListeningPort(const Address& address);
  ListeningPort(const ListeningPort&) = delete;
  ~ListeningPort();

  // Null if nothing listens there.
  static ListeningPort* Find(const Address& address);

  uint16_t port() const { return address_.port; }

  std::deque<Endpoint*> unaccepted;
  std::function<void()> on_connection = [] {};

 private:
  Address address_;
  Process& process_;
};

}  // namespace ringcache::simulation
