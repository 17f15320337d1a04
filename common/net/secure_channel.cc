#include "common/net/secure_channel.h"

#include "common/net/cluster_key.h"

namespace ringcache {
namespace {

// The prefix of a challenge. Its last character is the version of this exchange.
constexpr std::string_view kChallengeMark = "rcproof1";

constexpr char kTlsHandshakeRecord = 0x16;

}  // namespace

SecureChannel::SecureChannel(const Protection& protection, Side side)
    : side_(side), key_(protection.key), plain_answer_(protection.plain_answer) {
  if (protection.tls != nullptr) tls_.emplace(protection, side, incoming_, outgoing_);
  if (tls_ && side == Side::kCaller) TakeIncoming(early_);
  Establish();
}

void SecureChannel::Fail(std::string_view fault) {
  if (fault_.empty()) fault_ = fault;
}

void SecureChannel::Decrypt(Buffer& plain) {
  if (tls_ && received_ == 0 && side_ == Side::kCalled && !incoming_.view().starts_with(kTlsHandshakeRecord)) {
    outgoing_.Append(plain_answer_);
    Fail("it does not speak TLS");
  }
  received_ += incoming_.size();
  if (fault_.empty() && !finished()) TakeIncoming(established() ? plain : early_);
  incoming_.Consume(incoming_.size());
  if (established() || !fault_.empty()) return;
  Establish();
  if (established()) {
    plain.Append(early_.view());
    early_.Release();
  } else if (received_ > kMostBytesToEstablish) {
    Fail("its handshake is too large");
  }
}

void SecureChannel::TakeIncoming(Buffer& plain) {
  if (!tls_) return plain.Append(incoming_.view());
  Fail(tls_->Read(plain));
}

void SecureChannel::Encrypt(std::string_view plain) {
  if (!tls_) return outgoing_.Append(plain);
  Fail(tls_->Write(plain));
}

void SecureChannel::Finish() {
  if (tls_ && established() && fault_.empty()) tls_->Finish();
}

void SecureChannel::Establish() {
  if (stage_ == Stage::kTls && (!tls_ || tls_->ready())) {
    stage_ = key_ != nullptr ? Stage::kChallenge : Stage::kEstablished;
    if (established()) return;
    challenges_ = ClusterKey::NewChallenge();
    Encrypt(std::string(kChallengeMark) + challenges_);
  }
  if (stage_ == Stage::kChallenge) TakeChallenge();
  if (stage_ == Stage::kProof) TakeProof();
}

void SecureChannel::TakeChallenge() {
  const std::string_view input = early_.view().substr(0, kChallengeMark.size() + ClusterKey::kSize);
  if (!kChallengeMark.starts_with(input.substr(0, kChallengeMark.size())))
    return Fail("it offers no proof of the cluster secret");
  if (input.size() < kChallengeMark.size() + ClusterKey::kSize) return;
  challenges_.insert(side_ == Side::kCaller ? ClusterKey::kSize : 0, input.substr(kChallengeMark.size()));
  early_.Consume(input.size());
  if (side_ == Side::kCaller) Encrypt(key_->Sign(Statement(side_)));
  stage_ = Stage::kProof;
}

void SecureChannel::TakeProof() {
  if (early_.size() < ClusterKey::kSize) return;
  const Side peer = side_ == Side::kCaller ? Side::kCalled : Side::kCaller;
  if (!key_->Verify(Statement(peer), early_.view().substr(0, ClusterKey::kSize)))
    return Fail("it has another cluster secret");
  early_.Consume(ClusterKey::kSize);
  if (side_ == Side::kCalled) Encrypt(key_->Sign(Statement(side_)));
  stage_ = Stage::kEstablished;
}

// What a proof signs. The side keeps a peer from echoing our own proof, and the TLS binding keeps it from relaying a
// proof to another session.
std::string SecureChannel::Statement(Side prover) const {
  return (prover == Side::kCaller ? "link caller " : "link called ") + challenges_ + (tls_ ? tls_->Binding() : "");
}

}  // namespace ringcache
