// A stream's entries: adding, listing and removing them.
#include "node/commands/stream.h"

#include <boost/container/small_vector.hpp>

#include "node/commands/collections.h"

namespace ringcache::commands {
namespace {

constexpr size_t kMaxEntryBytes = 1 << 30;

// The options of XTRIM, which XADD also takes.
class Trimming {
 public:
  bool wanted() const { return max_length_ || min_id_; }

  // Reads one option, if one is next.
  bool ReadOption(ArgReader& args) {
    if (args.Take("limit", 1)) {
      limit_ = args.IntegerIn(0, INT64_MAX, Error::kTrimLimitNegative);
      return true;
    }
    const bool by_length = args.Take("maxlen", 1);
    if (!by_length && !args.Take("minid", 1)) return false;
    if (wanted()) args.Fail(Error::kTwoTrimStrategies);
    approximate_ = args.Take("~", 1);
    if (!approximate_) args.Take("=", 1);
    if (by_length) {
      max_length_ = args.IntegerIn(0, INT64_MAX, Error::kTrimLengthNegative);
    } else {
      min_id_ = ReadId(args);
    }
    return true;
  }

  Status Check(bool required) const {
    if (!wanted() && limit_.value_or(0) != 0) return Error::kLimitWithoutStrategy;
    if (!wanted() && required) return Error::kNoTrimStrategy;
    return limit_ && !approximate_ ? Error::kLimitWithoutTilde : Status();
  }

  // Returns how many entries went.
  size_t Apply(Editor<EntryStream>& stream) const {
    constexpr size_t kDefaultLimit = 100 * EntryStream::kMaxRunEntries;
    if (!wanted()) return 0;
    size_t count = min_id_ ? stream->CountBefore(*min_id_) : stream->size() - std::min(stream->size(), *max_length_);
    if (approximate_ && limit_ != size_t{0}) count = std::min(count, limit_.value_or(kDefaultLimit));
    return stream->WouldTrim(count, approximate_) ? stream.Mutate(Event::kXTrim).Trim(count, approximate_) : 0;
  }

  // What "~" removes depends on how the entries lie in runs, and that differs between copies.
  void Restate(Call& call, const Editor<EntryStream>& stream, ArgList id_and_fields = {}) const {
    if (!approximate_ || call.db.keyspace().recorder() == nullptr) return;
    const IntegerText length(static_cast<int64_t>(stream->size()));
    boost::container::small_vector<std::string_view, 16> words{call.words[0], call.words[1], "maxlen", length};
    words.insert(words.end(), id_and_fields.begin(), id_and_fields.end());
    call.db.keyspace().Restate(stream.cell().slot(), {words.data(), words.size()});
  }

 private:
  std::optional<size_t> max_length_;
  std::optional<StreamId> min_id_;
  std::optional<size_t> limit_;
  bool approximate_ = false;
};

// The id that XADD is asked for: "*", "time-*" or a whole one.
struct WantedId {
  StreamId id;
  bool has_time = true;
  bool has_sequence = true;

  static WantedId Read(ArgReader& args) {
    const std::string_view text = args.Text();
    if (text == "*") return {{}, false, false};
    const bool open = text.ends_with("-*") && text.find('-') == text.size() - 2;
    const auto id = ParseId(open ? text.substr(0, text.size() - 2) : text);
    if (!id) args.Fail(Error::kInvalidId);
    return {id.value_or(StreamId()), true, !open};
  }

  // The result may not be past `last`, and is then refused.
  StreamId After(StreamId last, UnixMillis now) const {
    if (!has_time) return std::max(StreamId{static_cast<uint64_t>(now), 0}, last.Next());
    return !has_sequence && id.time == last.time ? StreamId{id.time, last.sequence + 1} : id;
  }
};

Status ListEntries(Call& call, End from) {
  const auto key = call.args.Text();
  const ArgList bounds = call.args.Next(2);
  const size_t first = from == End::kFront ? 0 : 1;
  const IdRange range{ParseBound(bounds[first], End::kFront, call.args),
                      ParseBound(bounds[1 - first], End::kBack, call.args)};
  size_t most = SIZE_MAX;
  while (call.args.Take("count", 1)) most = ReadCount(call.args);
  RETURN_IF_ERROR(call.args.Finish());

  const auto stream = call.db.Read<EntryStream>(key);
  RETURN_IF_ERROR(stream.status());
  if (stream.exists() && most == 0) return call.reply.NullArray();
  return WriteEntries(call.reply, *stream, range, from, most);
}

}  // namespace

Status XAdd(Call& call) {
  const auto key = call.args.Text();
  Trimming trimming;
  bool creates = true;
  while (true) {
    if (call.args.Take("nomkstream")) {
      creates = false;
    } else if (!trimming.ReadOption(call.args)) {
      break;
    }
  }
  const WantedId wanted = call.args.empty() ? WantedId() : WantedId::Read(call.args);
  RETURN_IF_ERROR(call.args.status());
  RETURN_IF_ERROR(trimming.Check(false));
  const Fields fields = call.args.Rest();
  if (fields.empty() || fields.size() % 2 != 0) return Error::kArity;
  if (wanted.has_sequence && wanted.id == StreamId()) return Error::kIdZero;
  size_t bytes = 0;
  for (const std::string_view word : fields) bytes += packing::StringSize(word);
  if (bytes > kMaxEntryBytes) return Error::kEntryTooLarge;

  auto stream = call.db.Edit<EntryStream>(key);
  RETURN_IF_ERROR(stream.status());
  if (!creates && !stream.exists()) return call.reply.Null();
  const StreamId last = stream->history().last_id;
  if (last == StreamId::Max()) return Error::kIdsExhausted;
  const StreamId id = wanted.After(last, call.db.now());
  if (id <= last) return Error::kIdTooSmall;
  stream.Mutate().Append(id, fields);
  trimming.Apply(stream);
  trimming.Restate(call, stream, call.words.last(fields.size() + 1));
  return WriteId(call.reply, id);
}

Status XTrim(Call& call) {
  const auto key = call.args.Text();
  Trimming trimming;
  while (trimming.ReadOption(call.args)) {
  }
  RETURN_IF_ERROR(call.args.Finish());
  RETURN_IF_ERROR(trimming.Check(true));

  auto stream = call.db.Edit<EntryStream>(key);
  RETURN_IF_ERROR(stream.status());
  const size_t removed = trimming.Apply(stream);
  if (removed != 0) trimming.Restate(call, stream);
  return call.reply.Count(removed);
}

Status XDel(Call& call) {
  auto stream = call.db.Edit<EntryStream>(call.args.Text());
  RETURN_IF_ERROR(stream.status());
  if (!stream.exists()) return call.reply.Integer(0);
  const ArgList ids = call.args.Rest();
  RETURN_IF_ERROR(CheckIds(ids));
  const size_t before = stream->size();
  for (const std::string_view text : ids) {
    if (const StreamId id = *ParseId(text); stream->Find(id)) stream.Mutate().Erase(id);
  }
  return call.reply.Count(before - stream->size());
}

Status XLen(Call& call) { return CountRows<EntryStream>(call); }

Status XRange(Call& call) { return ListEntries(call, End::kFront); }

Status XRevRange(Call& call) { return ListEntries(call, End::kBack); }

Status XSetId(Call& call) {
  const auto key = call.args.Text();
  const StreamId id = ReadId(call.args);
  std::optional<int64_t> added;
  StreamId deleted;
  while (!call.args.empty()) {
    if (call.args.Take("entriesadded", 1)) {
      added = call.args.IntegerIn(0, INT64_MAX, Error::kEntriesAddedNegative);
    } else if (call.args.Take("maxdeletedid", 1)) {
      deleted = ReadId(call.args);
      if (id < deleted) call.args.Fail(Error::kIdBelowGivenDeleted);
    } else {
      call.args.Fail(Error::kSyntax);
    }
  }
  RETURN_IF_ERROR(call.args.Finish());

  auto stream = call.db.Edit<EntryStream>(key);
  RETURN_IF_ERROR(stream.status());
  if (!stream.exists()) return Error::kNoSuchKey;
  const StreamHistory old = stream->history();
  if (id < old.max_deleted_id) return Error::kIdBelowDeleted;
  if (const auto top = stream->Outermost(End::kBack); top && id < top->id()) return Error::kIdBelowTop;
  if (added && static_cast<size_t>(*added) < stream->size()) return Error::kEntriesAddedTooFew;
  stream.Mutate().set_history(
      {id, deleted != StreamId() ? deleted : old.max_deleted_id, added.value_or(old.entries_added)});
  return call.reply.Ok();
}

}  // namespace ringcache::commands
