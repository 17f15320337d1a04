// ringcache export. It is an ordinary client: SCAN lists each key once whatever moves meanwhile, and DUMPPART reads it.
#include <fmt/core.h>

#include <stdexcept>

#include "common/base/numbers.h"
#include "common/base/process.h"
#include "common/cluster/slot.h"
#include "common/rdb/file.h"
#include "common/rdb/payload.h"
#include "common/rdb/value_writer.h"
#include "router/cli/subcommands.h"
#include "router/cli/transfer/distinct_names.h"
#include "router/cli/transfer/transfer.h"
#include "router/cli/transfer/transfer_file.h"

namespace ringcache {
namespace {

// An answer of DUMPPART, into which it points.
struct DumpedPart {
  DumpedPart(const Answer& answer, uint64_t database)
      : cursor(answer[0].text), state{.database = database, .is_protected = answer[2].number != 0} {
    if (answer[1].number >= 0) state.deadline = answer[1].number;
    const auto payload = rdb::ReadValuePayload(answer[3].text);
    if (!payload) throw std::runtime_error("a value arrived damaged");
    value = *payload;
  }

  bool is_last() const { return cursor == "0"; }

  std::string_view cursor;
  rdb::KeyState state;
  rdb::Encoded value;
};

// Joins the parts of a value, which may have changed between them.
class PartJoiner final : public rdb::ValueWriter {
 public:
  // Whether the parts were all of one type.
  bool coherent() const { return coherent_; }

  void Begin(rdb::Kind kind) override {
    coherent_ = coherent_ && first_kind_.value_or(kind) == kind;
    first_kind_ = kind;
    ValueWriter::Begin(kind);
  }

  bool Add(const rdb::Item& item) override {
    if (first_kind_ == rdb::Kind::kList || names_.Add(item.name)) ValueWriter::Add(item);
    return true;
  }

 private:
  std::optional<rdb::Kind> first_kind_;
  bool coherent_ = true;
  DistinctNames names_;
};

class Exporter {
 public:
  Exporter(Endpoint server, size_t whole_limit, rdb::FileWriter& file)
      : server_(server.Connect()), parts_(server.Connect()), limit_(std::to_string(whole_limit)), file_(file) {}

  uint64_t keys() const { return keys_; }
  uint64_t keys_in_parts() const { return keys_in_parts_; }

  size_t WriteLibraries() {
    const auto libraries = rdb::ReadLibrariesPayload(server_->Must({"FUNCTION", "DUMP"}).text);
    if (!libraries || !libraries->fault.empty()) throw std::runtime_error("the functions arrived damaged");
    for (const std::string& source : libraries->sources) file_.AddLibrary(source);
    return libraries->sources.size();
  }

  void WriteKeys() {
    ProgressLine progress("Exporting");
    uint64_t expected = 0;
    for (database_ = 0; database_ < kDatabaseCount; ++database_) {
      Select(*server_);
      expected += server_->Must({"DBSIZE"}).number;
    }
    for (database_ = 0; database_ < kDatabaseCount; ++database_) {
      Select(*server_);
      ScanKeys(
          *server_, [&](const std::string& key) { server_->Send({"DUMPPART", key, "0", limit_}); },
          [&](const std::string& key) {
            Write(key, server_->ReadSuccess("DUMPPART"));
            progress.ShowKeys(keys_, keys_, expected);
          });
    }
  }

 private:
  void Select(RespConnection& connection) const { connection.Must({"SELECT", std::to_string(database_)}); }

  void Write(const std::string& key, Answer answer) {
    constexpr int kTries = 5;
    for (int i = 0; i < kTries; ++i) {
      if (answer.null) return;  // it has gone since it was listed
      if (const DumpedPart part(answer, database_); part.is_last()) {
        ++keys_;
        return file_.AddKey(key, part.state, part.value);
      }
      if (WriteInParts(key, std::move(answer))) return;
      answer = parts_->Must({"DUMPPART", key, "0", limit_});
    }
    throw std::runtime_error(
        fmt::format("the key '{}' keeps being replaced while it is read; raise --whole-up-to", Legible(key)));
  }

  // Returns false if the key was removed or replaced meanwhile, so that the parts make no value.
  bool WriteInParts(const std::string& key, Answer answer) {
    Select(*parts_);
    PartJoiner joiner;
    rdb::ValueFacts facts;
    while (!answer.null) {
      const DumpedPart part(answer, database_);
      if (!rdb::ReadWholeValue(part.value, joiner, facts).empty() || !joiner.coherent()) return false;
      if (!part.is_last()) {
        answer = parts_->Must({"DUMPPART", key, part.cursor, limit_});
        continue;
      }
      const rdb::Encoded whole = joiner.Finish();
      if (rdb::ValueSink unused; !rdb::ReadWholeValue(whole, unused, facts).empty() || !facts.obstacle.empty()) break;
      file_.AddKey(key, part.state, whole);
      ++keys_;
      ++keys_in_parts_;
      return true;
    }
    return false;
  }

  std::unique_ptr<RespConnection> server_;
  std::unique_ptr<RespConnection> parts_;  // since the first has other keys' answers under way
  std::string limit_;
  rdb::FileWriter& file_;
  uint64_t database_ = 0;
  uint64_t keys_ = 0;
  uint64_t keys_in_parts_ = 0;
};

Verdict ExportAll(Invocation& invocation) {
  namespace fs = std::filesystem;
  const Instant began = SteadyNow();
  const std::string& name = invocation.options.Operand(0);
  const fs::path path = fs::weakly_canonical(fs::absolute(name));
  if (!path.has_filename() || (fs::exists(path) && !fs::is_regular_file(path)))
    throw std::runtime_error(fmt::format("{} is not a regular file", name));
  const size_t whole_limit = WholeValueLimit(invocation.options);

  UnnamedFile draft(path.parent_path());
  rdb::FileWriter file(rdb::kWrittenVersion, [&](std::string_view bytes) { draft.Append(bytes); });
  file.AddField("ringcache-ver", Version());
  file.AddField("ctime", std::to_string(SystemClock().Now() / 1000));
  Exporter exporter(FindServer(invocation), whole_limit, file);
  const size_t libraries = exporter.WriteLibraries();
  exporter.WriteKeys();
  file.Finish();
  draft.Publish(path);

  Report& report = invocation.report;
  report.Set("keys", exporter.keys());
  report.Set("keys_read_in_parts", exporter.keys_in_parts());
  report.Set("libraries", libraries);
  report.Set("bytes", draft.size());
  report.Say(fmt::format("Exported {} and {} to {}: {} in {}.", CountOf(exporter.keys(), "key"),
                         CountOfLibraries(libraries), name, BytesText(draft.size()),
                         DurationText(SteadyNow() - began)));
  if (exporter.keys_in_parts() != 0) {
    report.Say(fmt::format("Read in parts, so exact only if not written meanwhile: {}. See --whole-up-to.",
                           CountOf(exporter.keys_in_parts(), "key")),
               Tone::kWarning);
  }
  return Verdict::kFine;
}

}  // namespace

int RunExport(const std::vector<std::string>& arguments) {
  constexpr std::string_view kUsage =
      "Usage: ringcache export FILE [options]\n\n"
      "Writes every database and the functions as one RDB file, which ringcache import and Redis 7 load. Clients go\n"
      "on meanwhile. An old FILE is replaced only once the new one is complete.";
  return Invoke({kUsage, WithTransferOptions({}), {"FILE"}, true}, arguments, ExportAll);
}

}  // namespace ringcache
