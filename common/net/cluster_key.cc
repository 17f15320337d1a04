#include "common/net/cluster_key.h"

#include <openssl/hmac.h>
#include <openssl/rand.h>

#include "common/net/openssl.h"

namespace ringcache {

ClusterKey::ClusterKey(std::string_view secret) : key_(kSize, '\0') {
  constexpr std::string_view kSalt = "ringcache cluster key 1";
  constexpr int kRounds = 50'000;
  openssl::Require(PKCS5_PBKDF2_HMAC(secret.data(), static_cast<int>(secret.size()), openssl::Bytes(kSalt),
                                     kSalt.size(), kRounds, EVP_sha256(), kSize, openssl::Room(key_)) == 1,
                   "cannot derive the cluster's key");
}

std::string ClusterKey::Sign(std::string_view statement) const {
  std::string signature(kSize, '\0');
  openssl::Require(HMAC(EVP_sha256(), key_.data(), kSize, openssl::Bytes(statement), statement.size(),
                        openssl::Room(signature), nullptr) != nullptr,
                   "cannot sign");
  return signature;
}

bool ClusterKey::Verify(std::string_view statement, std::string_view signature) const {
  return signature.size() == kSize && CRYPTO_memcmp(Sign(statement).data(), signature.data(), kSize) == 0;
}

// Any 32 bytes are an Ed25519 key, and its signatures are deterministic.
TlsParts ClusterKey::MakeIdentity() const {
  const openssl::Owned<EVP_PKEY> key(
      EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, openssl::Bytes(Sign("identity")), kSize));
  const openssl::Owned<X509> owned(X509_new());
  X509* const certificate = owned.get();
  X509_NAME* const name = X509_get_subject_name(certificate);
  openssl::Require(
      key && X509_set_version(certificate, X509_VERSION_3) == 1 &&
          ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1) == 1 &&
          X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, openssl::Bytes("ringcache cluster"), -1, -1, 0) == 1 &&
          X509_set_issuer_name(certificate, name) == 1 &&
          ASN1_TIME_set_string_X509(X509_getm_notBefore(certificate), "19700101000000Z") == 1 &&
          ASN1_TIME_set_string_X509(X509_getm_notAfter(certificate), "99991231235959Z") == 1 &&
          X509_set_pubkey(certificate, key.get()) == 1 && X509_sign(certificate, key.get(), nullptr) > 0,
      "cannot derive the cluster's certificate");
  const std::string pem = openssl::PemOf(certificate);
  return {.certificate = pem, .key = openssl::PemOf(key.get()), .authorities = pem};
}

std::string ClusterKey::NewChallenge() {
  std::string challenge(kSize, '\0');
  openssl::Require(RAND_bytes(openssl::Room(challenge), kSize) == 1, "cannot get random bytes");
  return challenge;
}

}  // namespace ringcache
