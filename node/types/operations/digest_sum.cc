#include "node/types/operations/digest_sum.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <utility>

namespace ringcache {
namespace {

constexpr size_t kDigestWindow = 16 << 10;

}  // namespace

uint64_t DigestSum::Within(uint64_t place, uint64_t number) {
  return XXH3_64bits_withSeed(&number, sizeof(number), place);
}

uint64_t DigestSum::Within(uint64_t place, std::string_view text) {
  return XXH3_64bits_withSeed(text.data(), std::min(text.size(), kDigestWindow), Within(place, text.size()));
}

void DigestSum::AddNumber(uint64_t place, uint64_t number) {
  if (window_ == 0) sum_ += Within(place, number);
}

uint64_t DigestSum::AddText(uint64_t place, std::string_view text) {
  const uint64_t named = Within(place, text);
  const size_t begin = window_ * kDigestWindow;
  if (window_ == 0) {
    sum_ += named;
  } else if (begin < text.size()) {
    sum_ += Within(named + window_, text.substr(begin));
  }
  more_windows_ |= text.size() > begin + kDigestWindow;
  return named;
}

bool DigestSum::NextWindow() {
  window_ = std::exchange(more_windows_, false) ? window_ + 1 : 0;
  return window_ != 0;
}

}  // namespace ringcache
