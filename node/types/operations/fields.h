// The numbers and texts that the journal's effects and the pieces of a value are made of.
#pragma once

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string_view>

#include "common/base/buffer.h"
#include "node/types/packing.h"

namespace ringcache {

// Reads bytes that have passed their checksum. If they are cut short all the same, it throws.
class FieldReader {
 public:
  explicit FieldReader(std::string_view bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  std::string_view Bytes(size_t size) {
    Require(size <= rest_.size());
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

  // A text from a packed value. Its size must take no more bytes than it needs, since the types compute that length.
  std::string_view PackedText() {
    const size_t before = rest_.size();
    const std::string_view text = Text();
    Require(before - rest_.size() == packing::StringSize(text));
    return text;
  }
  void SkipPackedTexts(uint64_t count) {
    for (; count > 0; --count) PackedText();
  }

  // The content of a frame of frames.h.
  std::string_view Frame() {
    const char* const start = rest_.data();
    const std::string_view content = PackedText();
    const std::string_view size_again = Bytes(content.data() - start);
    Require(std::equal(size_again.rbegin(), size_again.rend(), start));
    return content;
  }

  static void Require(bool holds) {
    if (!holds) [[unlikely]]
      Fail();
  }
  [[noreturn]] static void Fail() { throw std::runtime_error("an effect makes no sense to this version"); }

 private:
  std::string_view rest_;
};

// Writes what FieldReader reads.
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

}  // namespace ringcache
