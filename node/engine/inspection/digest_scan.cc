#include "node/engine/inspection/digest_scan.h"

namespace ringcache {

bool DigestScan::Step() {
  if (current_ == spans_.size()) return false;
  KeySpan& span = spans_[current_];
  if (!big_keys_.empty()) {
    auto& [key, value] = big_keys_.back();
    const uint64_t hash = HashKey(key);
    Cell cell(keyspace_, span.slot, key, hash, keyspace_.keys(span.slot).Find(key, hash));
    if (value.Step(cell)) return true;
    digests_[current_].sum += value.sum();
    big_keys_.pop_back();
  } else if (span.begin < span.end) {
    ScanSome(span, digests_[current_]);
  } else {
    ++current_;
  }
  return true;
}

void DigestScan::ScanSome(KeySpan& span, SpanDigest& digest) {
  constexpr size_t kKeysPerStep = 64;
  const uint64_t next = keyspace_.keys(span.slot).Scan(span.begin, kKeysPerStep, [&](Entry* entry) {
    const uint64_t hash = HashKey(entry->key());
    if (hash >> (64 - ScanCursor::kPositionBits) >= span.end) return;
    if (digest.keys++ == 0) digest.first = KeyName::Of(span.slot, entry->key());
    ValueDigest value(*entry);
    if (entry->is_big()) return void(big_keys_.emplace_back(entry->key(), value));
    for (Cell cell(keyspace_, span.slot, entry->key(), hash, entry); value.Step(cell);) {
    }
    digest.sum += value.sum();
  });
  span.begin = next != 0 ? next : KeySpan::kEnd;
}

}  // namespace ringcache
