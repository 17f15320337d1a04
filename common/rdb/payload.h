// What DUMP and FUNCTION DUMP answer with: records, and then a footer with the format's version and a checksum.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/rdb/value_reader.h"

namespace ringcache::rdb {

// Redis's CRC-64, continued from that of the bytes before.
uint64_t Checksum(std::string_view bytes, uint64_t before = 0);

// Both readers give nothing if the footer is wrong.

std::string ValuePayload(const Encoded& value);
std::optional<Encoded> ReadValuePayload(std::string_view payload);

struct Libraries {
  std::vector<std::string> sources;
  bool has_other_records = false;
  std::string fault;
};

std::string LibrariesPayload(const std::vector<std::string>& sources);
std::optional<Libraries> ReadLibrariesPayload(std::string_view payload);

}  // namespace ringcache::rdb
