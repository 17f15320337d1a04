#include "common/rdb/value_reader.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>

#include "common/rdb/packed.h"
#include "common/rdb/stream_reader.h"

namespace ringcache::rdb {
namespace {

// Reads every type but streams.
class ItemReader {
 public:
  ItemReader(Input& in, ValueSink& sink, ValueFacts& facts) : in_(in), sink_(sink), facts_(facts) {}

  // Returns false for a tag that it does not know.
  bool Read(Tag tag) {
    switch (tag) {
      case Tag::kString: Begin(Kind::kString).Add({Name()}); break;
      case Tag::kList: Begin(Kind::kList).Repeat([&] { Add({Name()}); }); break;
      case Tag::kListZiplist: Begin(Kind::kList).Unpack(Packing::kZiplist); break;
      case Tag::kListOfZiplists: Begin(Kind::kList).Repeat([&] { Unpack(Packing::kZiplist); }); break;
      case Tag::kListOfListpacks: Begin(Kind::kList).Repeat([&] { ReadListNode(); }); break;
      case Tag::kSet: Begin(Kind::kSet).Repeat([&] { Add({Name()}); }); break;
      case Tag::kIntegerSet: Begin(Kind::kSet).Unpack(Packing::kIntegerSet); break;
      case Tag::kSetListpack: Begin(Kind::kSet).Unpack(Packing::kListpack); break;
      case Tag::kSortedSet: Begin(Kind::kSortedSet).Repeat([&] { Add({Name(), {}, BinaryScore()}); }); break;
      case Tag::kSortedSetOfTexts: Begin(Kind::kSortedSet).Repeat([&] { Add({Name(), {}, TextScore()}); }); break;
      case Tag::kSortedSetZiplist: Begin(Kind::kSortedSet).Unpack(Packing::kZiplist); break;
      case Tag::kSortedSetListpack: Begin(Kind::kSortedSet).Unpack(Packing::kListpack); break;
      case Tag::kHash: Begin(Kind::kHash).Repeat([&] { ReadField(); }); break;
      case Tag::kHashZiplist: Begin(Kind::kHash).Unpack(Packing::kZiplist); break;
      case Tag::kHashListpack: Begin(Kind::kHash).Unpack(Packing::kListpack); break;
      case Tag::kHashWithTtls:
      case Tag::kHashListpackWithTtls:
      case Tag::kValkeyHashWithTtls: Begin(Kind::kHash).ReadFieldsWithTtls(tag); break;
      default: return false;
    }
    if (facts_.count == 0) facts_.obstacle = "an empty collection";
    return true;
  }

 private:
  ItemReader& Begin(Kind kind) {
    facts_.kind = kind;
    sink_.Begin(kind);
    return *this;
  }

  template <class ReadOne>
  void Repeat(ReadOne read_one) {
    for (uint64_t left = in_.Count(); left > 0 && in_.ok(); --left) read_one();
  }

  void Add(const Item& item) {
    constexpr uint64_t kIndexBytes = 12;
    if (!in_.Expect(!std::isnan(item.score), "a score is not a number")) return;
    ++facts_.count;
    facts_.Measure(item.name);
    facts_.Measure(item.value);
    if (facts_.kind != Kind::kList) facts_.bytes += kIndexBytes;
    if (facts_.obstacle.empty()) in_.Expect(sink_.Add(item), "a member or a field is there twice");
  }

  std::string_view Name() { return in_.String(name_); }
  void ReadField() { Add({Name(), in_.String(value_)}); }

  static double ParseScore(std::string_view text) {
    double score = 0;
    return ParseDouble(text, score) ? score : NAN;
  }
  double BinaryScore() { return std::bit_cast<double>(in_.LittleEndian(8)); }
  double TextScore() {
    switch (const uint8_t size = in_.Byte()) {
      case 253: return NAN;
      case 254: return INFINITY;
      case 255: return -INFINITY;
      default: return ParseScore(in_.Bytes(size));
    }
  }

  void Unpack(Packing packing, bool with_ttls = false) {
    for (PackedReader elements(in_, packing); elements.More();) {
      const Element name = elements.Next();
      const Element value = facts_.kind == Kind::kHash ? elements.Next() : Element();
      const double score = facts_.kind == Kind::kSortedSet ? ParseScore(elements.Next().text()) : 0;
      if (with_ttls) NoteTtl(elements.NextInteger() != 0);
      Add({name.text(), value.text(), score});
    }
  }

  void ReadListNode() {
    constexpr uint64_t kOneItem = 1;
    constexpr uint64_t kPacked = 2;
    const uint64_t form = in_.Length();
    in_.Expect(form == kOneItem || form == kPacked, "a list's node has an unknown form");
    form == kOneItem ? Add({Name()}) : Unpack(Packing::kListpack);
  }

  // A hash may keep such an encoding after its last TTL has gone.
  void ReadFieldsWithTtls(Tag tag) {
    if (tag != Tag::kValkeyHashWithTtls) in_.Bytes(8);  // the earliest deadline
    if (tag == Tag::kHashListpackWithTtls) return Unpack(Packing::kListpack, true);
    Repeat([&] {
      if (tag == Tag::kHashWithTtls) NoteTtl(in_.Length() != 0);
      ReadField();
      if (tag == Tag::kValkeyHashWithTtls) NoteTtl(in_.Signed(8) != -1);
    });
  }
  void NoteTtl(bool has_one) {
    if (has_one) facts_.obstacle = "a hash with field TTLs";
  }

  Input& in_;
  ValueSink& sink_;
  ValueFacts& facts_;
  std::string name_;
  std::string value_;
};

void SkipArray(Input& in) {
  constexpr uint64_t kInteger = 1;
  constexpr uint64_t kDouble = 2;
  uint64_t left = in.Count();
  if (in.Length() != 0) in.Length();  // where it inserts next
  for (; left > 0 && in.ok(); --left) {
    in.Length();  // the index
    const uint64_t form = in.Length();
    if (form == kInteger || form == kDouble) {
      in.Bytes(8);
    } else {
      in.SkipString();
    }
  }
}

}  // namespace

void ValueFacts::Measure(std::string_view text) {
  constexpr size_t kLongest = 512 << 20;
  bytes += text.size() + 1;
  if (text.size() > kLongest) obstacle = "a string of more than 512 MiB";
}

ValueFacts ReadValue(Input& in, int version, Tag tag, ValueSink& sink) {
  ValueFacts facts;
  // Past the last type that Redis and Valkey share, each has its own.
  const bool foreign = tag > Tag::kStream3 && (version >= kFirstValkeyVersion) != (tag == Tag::kValkeyHashWithTtls);
  if (tag == Tag::kModuleValue) {
    facts.obstacle = fmt::format("a value of the module type {}", SkipModuleRecord(in));
  } else if (!foreign && tag == Tag::kArray) {
    SkipArray(in);
    facts.obstacle = "an array";
  } else if (foreign || !(ReadStream(in, tag, sink, facts) || ItemReader(in, sink, facts).Read(tag))) {
    in.Fail(fmt::format("type {} of format {} is unknown", static_cast<int>(tag), version));
  }
  return facts;
}

std::string ReadWholeValue(const Encoded& value, ValueSink& sink, ValueFacts& facts) {
  Input in(value.bytes);
  facts = ReadValue(in, value.version, value.tag, sink);
  in.Expect(in.rest().empty(), "more bytes follow the value");
  return in.fault();
}

void SkipModuleFields(Input& in) {
  enum Field : uint64_t { kLast, kSigned, kUnsigned, kFloat, kDouble, kText };
  while (true) {
    switch (in.Length()) {
      case kLast: return;
      case kSigned:
      case kUnsigned: in.Length(); break;
      case kFloat: in.Bytes(4); break;
      case kDouble: in.Bytes(8); break;
      case kText: in.SkipString(); break;
      default: return in.Fail("a module's field has an unknown form");
    }
  }
}

// The id is nine letters of 6 bits, and then 10 bits of version.
std::string SkipModuleRecord(Input& in) {
  constexpr std::string_view kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  const uint64_t id = in.Length();
  std::string name;
  for (int shift = 58; shift >= 10; shift -= 6) name += kLetters[id >> shift & 63];
  SkipModuleFields(in);
  return name;
}

}  // namespace ringcache::rdb
