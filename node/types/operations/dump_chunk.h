// One payload of DUMP or DUMPPART: the items of a value from a cursor on, until they take about `budget` bytes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/rdb/value.h"
#include "node/types/stream_id.h"

namespace ringcache {

struct DumpChunk {
  static constexpr size_t kWholeValue = SIZE_MAX;

  rdb::ValueSink& sink;

  // A stream's next id. Other types keep an index or a scan position in its time. It is 0-0 at the start and the end.
  StreamId cursor;
  size_t budget = kWholeValue;
  size_t bytes = 0;

  bool full() const { return bytes >= budget; }

  void Add(const rdb::Item& item) {
    bytes += item.name.size() + item.value.size() + 1;
    sink.Add(item);
  }
};

}  // namespace ringcache
