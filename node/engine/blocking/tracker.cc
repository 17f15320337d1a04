#include "node/engine/blocking/tracker.h"

#include <algorithm>

namespace ringcache {
namespace {

using NumberedOrigin = std::pair<Origin*, uint32_t>;

}  // namespace

void Tracker::SetLimits(size_t keys, size_t bytes) {
  max_keys_ = keys != 0 ? keys : SIZE_MAX;
  max_bytes_ = bytes;
}

void Tracker::Remember(std::string_view key, const ClientKey& reader) {
  auto origin = std::ranges::find(origins_, reader.origin, &NumberedOrigin::first);
  if (origin == origins_.end()) origin = origins_.emplace(origins_.end(), reader.origin, next_origin_++);
  const Reader entry{origin->second, reader.client};

  const size_t bytes_before = bytes_;
  Node& node = keys_.FindOrAdd(0, key);
  const auto place = std::ranges::lower_bound(node.value, entry);
  if (place != node.value.end() && *place == entry) return;
  if (!node.value.empty()) bytes_ -= BytesOf(node);
  node.value.insert(place, entry);
  bytes_ += BytesOf(node);
  // At least as much goes as came. If the limit was lowered, ShrinkSome does the rest.
  while (over_limit() && bytes_ >= bytes_before && !keys_.empty()) Invalidate(keys_.Pick(random_), {});
}

void Tracker::Forget(Origin& origin) {
  std::erase_if(origins_, [&](const NumberedOrigin& numbered) { return numbered.first == &origin; });
}

void Tracker::Invalidate(Node& node, const ClientKey& writer) {
  for (const auto& [number, client] : node.value) {
    const auto origin = std::ranges::find(origins_, number, &NumberedOrigin::second);
    if (origin == origins_.end()) continue;
    const bool by_itself = writer == ClientKey{origin->first, client};
    const link::Header header{.client = client, .request = by_itself ? 1U : 0U, .kind = link::Kind::kInvalidate};
    link::AppendFrame(outbox_.To(*origin->first), header, node.key);
  }
  bytes_ -= BytesOf(node);
  keys_.Erase(node);
}

void Tracker::InvalidateAll() {
  for (Origin* origin : outbox_.origins()) link::AppendFrame(outbox_.To(*origin), {.kind = link::Kind::kInvalidateAll});
  if (!keys_.empty()) discarded_.push_back(std::move(keys_));
  bytes_ = 0;
}

bool Tracker::ShrinkSome() {
  if (!discarded_.empty() && !discarded_.back().FreeSome()) discarded_.pop_back();
  if (over_limit()) Invalidate(keys_.Pick(random_), {});
  return over_limit() || !discarded_.empty();
}

}  // namespace ringcache
