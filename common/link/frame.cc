#include "common/link/frame.h"

#include "common/resp/reply.h"

namespace ringcache::link {

void AppendWords(Buffer& out, size_t start, std::initializer_list<std::string_view> words) {
  for (const std::string_view word : words) Reply(out, Protocol::kResp2).Bulk(word);
  Store(out.data() + start + offsetof(Header, size), static_cast<uint32_t>(out.size() - start - sizeof(Header)));
}

// The list ends with an empty range.
void AppendSlotRanges(Buffer& out, std::span<const SlotRange> ranges) {
  const auto append = [&](const SlotRange& range) {
    out.Append({reinterpret_cast<const char*>(&range), sizeof(range)});
  };
  for (const SlotRange& range : ranges) append(range);
  append({});
}

bool TakeSlotRanges(std::string_view& body, std::vector<SlotRange>& ranges) {
  ranges.clear();
  while (body.size() >= sizeof(SlotRange)) {
    const auto range = Load<SlotRange>(body.data());
    body.remove_prefix(sizeof(SlotRange));
    if (range == SlotRange{}) return true;
    if (range.begin >= range.end || range.end > kSlotCount) return false;
    if (!ranges.empty() && range.begin < ranges.back().end) return false;
    ranges.push_back(range);
  }
  return false;
}

}  // namespace ringcache::link
