// A HyperLogLog in Redis's format, byte for byte: a string that any client can read, write and damage.
//
//   "HYLL" | 0 if dense, 1 if sparse | 3 unused | the last estimate (8, with the top bit set once it is stale) | body
//
// There are 16384 registers. A dense body has 6 bits for each, the lowest first. A sparse one is runs of equal
// registers, and turns dense when it would pass 3000 bytes or a register would pass 32:
//
//   00llllll: 1 to 64 zeros     01llllll llllllll: 1 to 16384 zeros     1vvvvvll: 1 to 4 of the value 1 to 32
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace ringcache::hyperloglog {

inline constexpr size_t kHeaderSize = 16;
inline constexpr size_t kRegisterCount = 1 << 14;
using Registers = std::array<uint8_t, kRegisterCount>;

// What an element says: that this register is at least this value.
struct Observation {
  size_t index;
  uint8_t value;
};
Observation Observe(std::string_view element);

// With no elements.
std::string_view Empty();

// All below need bytes that have passed this check. A sparse body may still be corrupt, which they report.
bool HasValidHeader(std::string_view bytes);
bool IsDense(std::string_view bytes);

std::optional<int64_t> CachedEstimate(std::string_view bytes);
void CacheEstimate(std::span<char> bytes, int64_t estimate);
void ForgetEstimate(std::span<char> bytes);

// Nothing if the body is corrupt.
std::optional<int64_t> Estimate(std::string_view bytes);
int64_t Estimate(const Registers& registers);

// Raises `registers` to those of `bytes`. Returns false if the body is corrupt.
[[nodiscard]] bool MergeInto(Registers& registers, std::string_view bytes);

uint8_t DenseRegister(std::string_view bytes, size_t index);
void SetDenseRegister(std::span<char> bytes, Observation observation);

// Changes a copy of a value, which it makes only when it must, so that finding the value corrupt changes nothing.
// All revisions share one buffer, so only one may be in use.
class Revision {
 public:
  explicit Revision(std::string_view bytes) : bytes_(bytes) {}

  bool changed() const { return changed_; }
  std::string_view bytes() const { return bytes_; }

  // Each returns false if the body is corrupt. Rising indexes make for one pass over a sparse body.
  [[nodiscard]] bool Raise(Observation observation);
  [[nodiscard]] bool MakeDense();

 private:
  // The start of a run in a sparse body.
  struct Position {
    size_t offset = 0;  // 0 is none
    size_t index = 0;
  };

  std::string& Edit();
  bool RaiseSparse(Observation observation);
  void JoinRuns(size_t offset);

  std::string_view bytes_;
  bool changed_ = false;
  Position resume_;
};

}  // namespace ringcache::hyperloglog
