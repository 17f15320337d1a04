// The latest slow commands of this process's clients, on whichever node they ran. Any thread may call it.
#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <string>

#include "common/resp/reply.h"

namespace ringcache {

class Session;

class SlowLog {
 public:
  // `words` is from WriteAbridged. The session is null if the client has gone.
  void Add(std::string_view words, int64_t micros, const Session* session, size_t most_kept);

  void Write(size_t most, Reply& reply);
  size_t size();
  void Clear();

 private:
  std::mutex mutex_;
  std::deque<std::string> entries_;  // as RESP, the latest first
  int64_t next_id_ = 0;
};

}  // namespace ringcache
