// What a process derives from the cluster secret, to show that it has the secret without giving it away.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "common/net/certificates.h"

namespace ringcache {

class ClusterKey {
 public:
  static constexpr size_t kSize = 32;

  // This is slow on purpose, since an eavesdropper can test guesses of the secret against a proof.
  explicit ClusterKey(std::string_view secret);

  // kSize bytes, which only a holder of the secret can give for this statement.
  std::string Sign(std::string_view statement) const;
  bool Verify(std::string_view statement, std::string_view signature) const;

  // A key, and a certificate that is its own authority, as PEM. Every holder of the secret gets the same bytes.
  TlsParts MakeIdentity() const;

  // kSize unpredictable bytes.
  static std::string NewChallenge();

 private:
  std::string key_;
};

}  // namespace ringcache
