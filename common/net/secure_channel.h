// The layer between a protected stream and its socket. It does no I/O. It runs the TLS handshake, then exchanges proofs
// of the cluster secret, and from then on encrypts and decrypts. Without TLS it passes the bytes through.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/net/tls_session.h"

namespace ringcache {

class SecureChannel {
 public:
  // A peer that sends more than this before the channel is established is refused.
  static constexpr size_t kMostBytesToEstablish = 64 << 10;

  // It puts its first message, if any, in outgoing() at once.
  SecureChannel(const Protection& protection, Side side);

  Buffer& incoming() { return incoming_; }
  Buffer& outgoing() { return outgoing_; }

  bool established() const { return stage_ == Stage::kEstablished; }

  // It would only copy bytes from now on, so the stream can do without it.
  bool transparent() const { return established() && !tls_ && outgoing_.empty(); }

  // The peer has said that it sends no more.
  bool finished() const { return tls_ && tls_->finished(); }

  // Empty until something fails. After that the stream should send what is outgoing, and close.
  const std::string& fault() const { return fault_; }
  void Fail(std::string_view fault);

  // Consumes all incoming bytes. Nothing reaches `plain` until it is established.
  void Decrypt(Buffer& plain);

  // Only once it is established.
  void Encrypt(std::string_view plain);

  // Tells the peer that nothing follows.
  void Finish();

 private:
  enum class Stage : uint8_t { kTls, kChallenge, kProof, kEstablished };

  void TakeIncoming(Buffer& plain);
  void Establish();
  void TakeChallenge();
  void TakeProof();
  std::string Statement(Side prover) const;

  Side side_;
  const ClusterKey* key_;
  std::string_view plain_answer_;
  Buffer incoming_;
  Buffer outgoing_;
  Buffer early_;  // plain bytes that arrived before it was established
  std::optional<TlsSession> tls_;
  Stage stage_ = Stage::kTls;
  size_t received_ = 0;
  std::string challenges_;  // our own, and then both, with the caller's first
  std::string fault_;
};

}  // namespace ringcache
