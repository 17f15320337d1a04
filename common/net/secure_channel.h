// What lies between a protected stream's bytes and its socket's, with no I/O of its own: first TLS's handshake, then
// the proofs of the cluster secret, and from then on TLS's records, or without TLS the bytes as they are.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/net/tls_session.h"

namespace ringcache {

class SecureChannel {
 public:
  // A peer that has sent more than this and is not through is refused.
  static constexpr size_t kMostBytesToEstablish = 64 << 10;

  // Its first words are outgoing at once.
  SecureChannel(const Protection& protection, Side side);

  Buffer& incoming() { return incoming_; }
  Buffer& outgoing() { return outgoing_; }

  bool established() const { return stage_ == Stage::kEstablished; }

  // From here on it would only copy.
  bool needless() const { return established() && !tls_ && outgoing_.empty(); }

  // The peer has said that it sends no more.
  bool finished() const { return tls_ && tls_->finished(); }

  // Once it is not empty, the connection is good for nothing but what is outgoing.
  const std::string& fault() const { return fault_; }
  void Fail(std::string_view fault);

  // Takes all that is incoming. Nothing reaches `plain` until it is established.
  void Open(Buffer& plain);

  // Only once it is established.
  void Seal(std::string_view plain);

  // Tells the peer that nothing follows.
  void Finish();

 private:
  enum class Stage : uint8_t { kTls, kChallenge, kProof, kEstablished };

  void Unwrap(Buffer& plain);
  void Establish();
  void TakeChallenge();
  void TakeProof();
  std::string Statement(Side prover) const;

  Side side_;
  const ClusterKey* key_;
  std::string_view plain_answer_;
  Buffer incoming_;
  Buffer outgoing_;
  Buffer early_;  // unwrapped before it was established
  std::optional<TlsSession> tls_;
  Stage stage_ = Stage::kTls;
  size_t received_ = 0;
  std::string challenges_;  // our own, and then both, with the caller's first
  std::string fault_;
};

}  // namespace ringcache
