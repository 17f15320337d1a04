#include "common/cluster/slot.h"

#include <array>
#include <boost/crc.hpp>
#include <cstring>

namespace ringcache {
namespace {

constexpr size_t kStride = 8;

// Slicing by 8: kSlices[n][b] is the CRC of byte b followed by n zero bytes. A CRC is linear, so eight bytes take eight
// independent look-ups, where Boost's own loop takes eight that each wait for the last.
const auto kSlices = []() noexcept {
  std::array<std::array<uint16_t, 256>, kStride> shares{};
  for (size_t byte = 0; byte < 256; ++byte) {
    boost::crc_xmodem_t crc;
    for (size_t zeros = 0; zeros < kStride; ++zeros) {
      crc.process_byte(zeros == 0 ? byte : 0);
      shares[zeros][byte] = crc.checksum();
    }
  }
  return shares;
}();

uint16_t Crc16(std::string_view text) {
  const auto* at = reinterpret_cast<const uint8_t*>(text.data());
  size_t left = text.size();
  uint16_t crc = 0;
  for (; left >= kStride; left -= kStride, at += kStride) {
    crc = kSlices[7][at[0] ^ (crc >> 8)] ^ kSlices[6][at[1] ^ (crc & 0xff)] ^ kSlices[5][at[2]] ^ kSlices[4][at[3]] ^
          kSlices[3][at[4]] ^ kSlices[2][at[5]] ^ kSlices[1][at[6]] ^ kSlices[0][at[7]];
  }
  for (; left > 0; --left, ++at) crc = (crc << 8) ^ kSlices[0][*at ^ (crc >> 8)];
  return crc;
}

}  // namespace

std::string_view HashTag(std::string_view key) {
  const size_t open = key.find('{');
  const size_t close = key.find('}', open);
  return close != std::string_view::npos ? key.substr(open + 1, close - open - 1) : std::string_view();
}

SlotId KeySlot(std::string_view key) {
  const std::string_view tag = HashTag(key);
  return Crc16(tag.empty() ? key : tag) % kShardedSlots;
}

}  // namespace ringcache
