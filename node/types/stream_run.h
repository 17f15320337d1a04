// How a stream's entries are packed. A run is a preamble and then its entries, in the order of their ids:
//
//   preamble  a packed string of: base time | base sequence | number of fields | their names
//   entry     a frame of: time - base time | sequence, less the base's if the times are equal | 0 | values
//             or, if its fields are not the preamble's:                   ... | number of fields | name, value, ...
//
// The base is the id that the run began with. It stays when that entry goes.
#pragma once

#include <span>
#include <string_view>

#include "node/types/frames.h"
#include "node/types/stream_id.h"

namespace ringcache {

// Names and values alternate.
using Fields = std::span<const std::string_view>;

// A view, which ends with the next change to its stream.
class StreamEntry {
 public:
  StreamId id() const { return id_; }

  // Calls begin(number of fields), and then visit(name, value) for each.
  template <class Begin, class Visit>
  void ReadFields(Begin begin, Visit visit) const {
    const char* at = body_;
    const char* shared = shared_names_;
    const size_t own = packing::ReadNumber(at);
    const size_t count = own != 0 ? own : packing::ReadNumber(shared);
    begin(count);
    for (size_t i = 0; i < count; ++i) {
      const std::string_view name = packing::ReadString(own != 0 ? at : shared);
      visit(name, packing::ReadString(at));
    }
  }

 private:
  friend class StreamRun;

  StreamId id_;
  const char* body_ = nullptr;
  const char* shared_names_ = nullptr;
};

class StreamRun {
 public:
  // No bytes at all are a run without entries.
  explicit StreamRun(std::string_view bytes) : start_(bytes.begin()), begin_(bytes.begin()), end_(bytes.end()) {
    if (bytes.empty()) return;
    names_ = packing::ReadString(begin_).data();
    base_.time = packing::ReadNumber(names_);
    base_.sequence = packing::ReadNumber(names_);
  }

  StreamId base() const { return base_; }
  const char* edge(End side) const { return side == End::kFront ? begin_ : end_; }
  size_t OffsetOf(const char* at) const { return at - start_; }

  // Reads the entry on one side of `at`, and steps over it.
  StreamEntry Read(const char*& at, End toward) const {
    StreamEntry entry;
    entry.body_ = frames::Read(at, toward).data();
    const uint64_t later = packing::ReadNumber(entry.body_);
    entry.id_ = {base_.time + later, packing::ReadNumber(entry.body_) + (later == 0 ? base_.sequence : 0)};
    entry.shared_names_ = names_;
    return entry;
  }

  // An entry on its way into a run: first measured, then written.
  class Addition {
   public:
    // As the next entry of `run`. If that has no bytes, the addition begins with a preamble.
    Addition(const StreamRun& run, StreamId id, Fields fields);

    size_t size() const {
      return (preamble_ != 0 ? packing::NumberSize(preamble_) + preamble_ : 0) + frames::Size(content_);
    }
    void WriteTo(char* out) const;

   private:
    StreamId id_;
    StreamId relative_;
    Fields fields_;
    size_t own_names_ = 0;
    size_t preamble_ = 0;
    size_t content_ = 0;
  };

 private:
  bool HasNamesOf(Fields fields) const;

  const char* start_;
  const char* begin_;
  const char* end_;
  const char* names_ = nullptr;
  StreamId base_;
};

}  // namespace ringcache
