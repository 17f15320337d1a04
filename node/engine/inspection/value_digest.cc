#include "node/engine/inspection/value_digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>

#include "node/types/dictionary.h"
#include "node/types/entry_stream.h"
#include "node/types/list.h"
#include "node/types/sorted_set.h"
#include "node/types/string.h"

namespace ringcache {
namespace {

constexpr size_t kRowsPerDigest = 64;
constexpr size_t kDigestWindow = 16 << 10;

uint64_t Within(uint64_t place, uint64_t number) { return XXH3_64bits_withSeed(&number, sizeof(number), place); }
uint64_t Within(uint64_t place, StreamId id) { return Within(Within(place, id.time), id.sequence); }
uint64_t Within(uint64_t place, std::string_view text) {
  return XXH3_64bits_withSeed(text.data(), std::min(text.size(), kDigestWindow), Within(place, text.size()));
}

}  // namespace

ValueDigest::ValueDigest(const Entry& entry) : type_(entry.type()), key_hash_(HashKey(entry.key())) {
  AddNumber(Within(~key_hash_, entry.deadline()), static_cast<uint64_t>(type_) * 2 + (entry.is_protected() ? 1 : 0));
}

bool ValueDigest::Step(Cell& cell) {
  if (!cell.exists() || cell.entry().type() != type_) return false;
  Cursor next = cursor_;
  const bool more_rows = ReadBatch(cell, next);
  if (std::exchange(more_windows_, false)) {
    ++window_;
    return true;
  }
  window_ = 0;
  cursor_ = std::move(next);
  return more_rows;
}

void ValueDigest::AddNumber(uint64_t place, uint64_t number) {
  if (window_ == 0) sum_ += Within(place, number);
}

uint64_t ValueDigest::AddText(uint64_t place, std::string_view text) {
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

bool ValueDigest::ReadBatch(Cell& cell, Cursor& cursor) {
  const auto scan = [&](const auto& rows, auto add) {
    cursor.position = rows.Scan(cursor.position, kRowsPerDigest, add);
    return cursor.position != 0;
  };
  switch (type_) {
    case Type::kString: AddText(key_hash_, String(cell).Get()); return false;
    case Type::kSet: return scan(MemberSet(cell), [&](const Row& row) { AddText(key_hash_, row.name); });
    case Type::kHash:
      return scan(Hash(cell), [&](const Row& row) { AddText(AddText(key_hash_, row.name), row.value); });
    case Type::kSortedSet:
      return scan(SortedSet(cell), [&](const ScoredRow& row) {
        AddNumber(AddText(key_hash_, row.name), std::bit_cast<uint64_t>(row.score));
      });
    case Type::kStream: return ReadStream(EntryStream(cell), cursor);
    case Type::kList: break;
  }
  const List list(cell);
  if (cursor.position >= list.size()) return false;
  list.Walk(End::kFront, cursor.position, [&](std::string_view item) {
    AddText(Within(key_hash_, cursor.position), item);
    return ++cursor.position % kRowsPerDigest != 0;
  });
  return cursor.position < list.size();
}

bool ValueDigest::ReadStream(const EntryStream& stream, Cursor& cursor) {
  if (cursor.part != Cursor::Part::kRows) {
    bool found = false;
    stream.groups().Walk(cursor.group, [&](const ConsumerGroup& group) {
      found = true;
      // The least name after this one.
      cursor.group = ReadGroup(group, cursor) ? std::string(group.name()) : std::string(group.name()) + '\0';
      return false;
    });
    return found;
  }
  size_t rows = 0;
  stream.Walk({cursor.id}, End::kFront, [&](const StreamEntry& entry) {
    cursor.id = entry.id();
    if (++rows > kRowsPerDigest) return false;
    uint64_t place = Within(key_hash_, entry.id());
    entry.ReadFields([](size_t) {},
                     [&](std::string_view name, std::string_view value) { AddText(AddText(++place, name), value); });
    return true;
  });
  if (rows > kRowsPerDigest) return true;
  const StreamHistory history = stream.history();
  AddNumber(Within(Within(key_hash_, history.last_id), history.max_deleted_id), history.entries_added);
  cursor = {.part = Cursor::Part::kConsumers};
  return true;
}

// When a consumer was last seen is not part of the history.
bool ValueDigest::ReadGroup(const ConsumerGroup& group, Cursor& cursor) {
  const uint64_t place = Within(key_hash_, group.name());
  size_t rows = 0;
  if (cursor.part == Cursor::Part::kConsumers) {
    group.consumers().Walk(std::string(cursor.consumer), [&](const Consumer& consumer) {
      cursor.consumer = consumer.name();
      if (++rows > kRowsPerDigest) return false;
      AddNumber(AddText(place, consumer.name()), consumer.active_at());
      return true;
    });
    if (rows <= kRowsPerDigest) cursor = {.part = Cursor::Part::kPending};
    return true;
  }
  group.pending().Walk(StreamId(cursor.id), [&](const PendingEntry& entry) {
    cursor.id = entry.id;
    if (++rows > kRowsPerDigest) return false;
    const uint64_t owned = Within(Within(place, entry.id), group.OwnerOf(entry).name());
    AddNumber(Within(owned, entry.delivery.time), entry.delivery.count);
    return true;
  });
  if (rows > kRowsPerDigest) return true;
  const GroupPosition& position = group.position();
  AddNumber(Within(AddText(key_hash_, group.name()), position.last_delivered), position.entries_read.value_or(-1));
  cursor = {.part = Cursor::Part::kConsumers};
  return false;
}

}  // namespace ringcache
