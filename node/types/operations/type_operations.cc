#include "node/types/operations/type_operations.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "common/base/check.h"

namespace ringcache {
namespace {

// By code. One that is not in use is null.
constexpr auto kOperationsTable = [] {
  std::array<const TypeOperations& (*)(), kTypeCodeCount> table{};
#define VALUE_TYPE(id, code, name) table[code] = id##Operations;
#include "node/store/types.def"
#undef VALUE_TYPE
  return table;
}();

bool IsTypeCode(unsigned code) { return code < kOperationsTable.size() && kOperationsTable[code] != nullptr; }

}  // namespace

const TypeOperations& OperationsOf(Type type) {
  const auto code = static_cast<unsigned>(type);
  CHECK(IsTypeCode(code));
  return kOperationsTable[code]();
}

Type TypeOfCode(unsigned code) {
  if (!IsTypeCode(code))
    throw std::runtime_error(fmt::format("a value is of type {}, which this version does not know", code));
  return static_cast<Type>(code);
}

const TypeOperations& OperationsToRestore(rdb::Kind kind) {
  const auto* const row = std::ranges::find_if(
      kOperationsTable, [&](auto operations) { return operations != nullptr && operations().dumped_as() == kind; });
  CHECK(row != kOperationsTable.end());
  return (*row)();
}

}  // namespace ringcache
