#include "common/base/random.h"

#include <fmt/core.h>

#include <random>

#include "common/base/environment.h"

namespace ringcache {

uint64_t SecureRandom() {
  if (Environment::simulated != nullptr) return Environment::simulated->RandomNumber();
  std::random_device device;
  return std::uniform_int_distribution<uint64_t>()(device);
}

std::string RandomHex(size_t digits) {
  std::string text;
  while (text.size() < digits) text += fmt::format("{:016x}", SecureRandom());
  text.resize(digits);
  return text;
}

}  // namespace ringcache
