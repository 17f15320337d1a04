// What records are made of. An effect is its kind, the table that it changes, and a body as a packed string. So a move
// can pick out the effects of its slots without understanding them.
#pragma once

#include <stdexcept>
#include <string_view>

#include "common/base/buffer.h"
#include "common/cluster/slot.h"
#include "node/types/packing.h"

namespace ringcache {

enum class EffectKind : uint8_t {
  kTime = 1,  // 8 bytes: the time at which the commands after it ran; it is of no table
  kCommand,   // a byte of CommandEffectFlag, and the words
  kRemove,    // a key
  kFlush,
  kValue,   // see values.h
  kLayout,  // a KeyTable::Layout, which only makes the values behind it load faster
};

enum CommandEffectFlag : uint8_t { kRanInScript = 1 << 0, kRanInResp3 = 1 << 1 };

// An effect was well formed, but did not do to this copy's keys what it did where it was recorded. So the keys were
// not the same before it. It is thrown once the record's other effects have been applied.
class ReplayMismatch : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Reads bytes that have passed their checksum. If they are cut short all the same, it throws.
class FieldReader {
 public:
  explicit FieldReader(std::string_view bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  std::string_view Bytes(size_t size) {
    if (size > rest_.size()) [[unlikely]]
      Fail();
    rest_.remove_prefix(size);
    return {rest_.data() - size, size};
  }
  template <class T>
  T Fixed() {
    return Load<T>(Bytes(sizeof(T)).data());
  }
  uint64_t Number() {
    uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = Fixed<uint8_t>();
      number |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return number;
    }
    Fail();
  }
  std::string_view Text() { return Bytes(Number()); }

  [[noreturn]] static void Fail() { throw std::runtime_error("an effect makes no sense to this version"); }

 private:
  std::string_view rest_;
};

// Its counterpart.
class FieldWriter {
 public:
  explicit FieldWriter(Buffer& out) : out_(out) {}

  template <class T>
  void Fixed(const T& value) {
    out_.Append({reinterpret_cast<const char*>(&value), sizeof(T)});
  }
  void Number(uint64_t number) { out_.Commit(packing::WriteNumber(out_.Reserve(packing::NumberSize(number)), number)); }
  void Text(std::string_view text) { out_.Commit(packing::WriteString(out_.Reserve(packing::StringSize(text)), text)); }

 private:
  Buffer& out_;
};

struct Effect {
  EffectKind kind;
  SlotId table;
  std::string_view body;
  std::string_view bytes;

  static Effect Read(FieldReader& effects) {
    const char* const start = effects.rest().data();
    return {effects.Fixed<EffectKind>(), effects.Fixed<SlotId>(), effects.Text(), {start, effects.rest().data()}};
  }
};

// Returns the body's place, for the caller to fill.
inline char* AppendEffect(Buffer& out, EffectKind kind, SlotId table, size_t body_size) {
  constexpr size_t kLongestHead = 13;
  char* const at = out.Reserve(kLongestHead + body_size);
  Store(at, kind);
  Store(at + 1, table);
  char* const body = packing::WriteNumber(at + 3, body_size);
  out.Commit(body + body_size);
  return body;
}

}  // namespace ringcache
