// One end of a TCP connection, as the operating system offers it: no buffers and no encryption. TcpStream adds those.
// Asio implements it, and so does the simulation. It belongs to its event loop's thread.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "common/base/address.h"

namespace ringcache {

class Socket {
 public:
  // An operation under way keeps its owner alive, and the owner keeps the socket. Each operation ends with one of
  // these calls, which never comes before the call that began it has returned.
  class Owner {
   public:
    virtual ~Owner() = default;
    virtual void OnConnected() = 0;
    virtual void OnRead(size_t size) = 0;
    virtual void OnReadCancelled() = 0;
    virtual void OnWritable() = 0;

    // A connect or a read has failed, or the peer sends no more.
    virtual void OnFailure(const std::string& reason) = 0;
  };

  // The most pieces that one Write takes.
  static constexpr size_t kMaxPieces = 64;

  virtual ~Socket() = default;

  virtual void Connect(const Address& address, std::shared_ptr<Owner> owner) = 0;

  // Waits for at least one byte.
  virtual void Read(std::span<char> room, std::shared_ptr<Owner> owner) = 0;

  // Never blocks. Returns how many bytes it took, or nothing if the connection is broken.
  virtual std::optional<size_t> Write(std::span<const std::string_view> pieces) = 0;
  virtual void AwaitWritable(std::shared_ptr<Owner> owner) = 0;

  // Ends the read and the wait that are under way. Close does so too.
  virtual void Cancel() = 0;
  virtual void Close() = 0;

  // After either of these, a read reports the end of the input. After Shutdown, writes fail too.
  virtual void ShutdownInput() = 0;
  virtual void Shutdown() = 0;

  // 0 turns TCP keepalive off.
  virtual void SetKeepAlive(int seconds) = 0;

  // How many of the written bytes the peer has yet to acknowledge.
  virtual size_t CountUnacknowledged() { return 0; }

  virtual Address local() const = 0;
  virtual Address remote() const = 0;

  // Negative if the operating system has none for it.
  virtual int descriptor() = 0;
};

}  // namespace ringcache
