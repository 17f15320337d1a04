#include "common/session/stats/slow_log.h"

#include <algorithm>

#include "common/session/connection/session.h"

namespace ringcache {

void SlowLog::Add(std::string_view words, int64_t micros, const Session* session, size_t most_kept) {
  const std::lock_guard lock(mutex_);
  Buffer bytes;
  Reply entry(bytes, Protocol::kResp2);
  entry.Array(6);
  entry.Integer(next_id_++);
  entry.Integer(SystemClock().Now() / 1000);
  entry.Integer(micros);
  entry.Raw(words);
  entry.Bulk(session != nullptr ? session->stream().remote().ToString() : "");
  entry.Bulk(session != nullptr ? session->options.name : "");
  entries_.emplace_front(bytes.view());
  entries_.resize(std::min(entries_.size(), most_kept));
}

void SlowLog::Write(size_t most, Reply& reply) {
  const std::lock_guard lock(mutex_);
  most = std::min(most, entries_.size());
  reply.Array(most);
  for (size_t i = 0; i < most; ++i) reply.Raw(entries_[i]);
}

size_t SlowLog::size() {
  const std::lock_guard lock(mutex_);
  return entries_.size();
}

void SlowLog::Clear() {
  const std::lock_guard lock(mutex_);
  entries_.clear();
}

}  // namespace ringcache
