// ringcache import: checks all of a source, and only then sends it, as RESTORE commands with the source's own bytes.
#include <fmt/core.h>

#include <charconv>
#include <stdexcept>

#include "common/base/numbers.h"
#include "common/options/server_options.h"
#include "common/rdb/payload.h"
#include "router/cli/subcommands.h"
#include "router/cli/transfer/import_large.h"
#include "router/cli/transfer/import_scan.h"
#include "router/cli/transfer/transfer.h"

namespace ringcache {
namespace {

// What to do about a key or a library that the server has already.
enum class OnExisting : uint8_t { kRefuse, kKeep, kReplace };

OnExisting ReadOnExisting(const Options& options) {
  const std::string& word = options.Text("existing");
  if (word == "keep") return OnExisting::kKeep;
  if (word == "replace") return OnExisting::kReplace;
  if (word != "refuse") options.Refuse("existing", "must be refuse, keep or replace");
  return OnExisting::kRefuse;
}

struct ImportTally {
  uint64_t imported = 0;
  uint64_t kept = 0;
  uint64_t expired = 0;
  uint64_t evicted = 0;
  uint64_t libraries = 0;
  std::string failure;  // why it stopped
  bool out_of_memory = false;
};

class KeyImporter {
 public:
  KeyImporter(RespConnection& server, OnExisting on_existing, size_t whole_limit, ImportTally& tally)
      : server_(server),
        pipeline_(server, [this](const std::string& key, const Answer& answer) { Count(key, answer); }),
        on_existing_(on_existing),
        whole_limit_(whole_limit),
        tally_(tally) {}

  void Run(const ImportSource& source) {
    const UnixMillis now = SystemClock().Now();
    source.ReadAgain("Importing", [&](const rdb::Record& record) {
      if (record.holds != rdb::Record::Holds::kKey) return true;
      const KeyFate fate = FateOf(record, now);
      if (fate == KeyFate::kExpired) ++tally_.expired;
      if (fate == KeyFate::kImported) Send(record);
      return tally_.failure.empty();
    });
    pipeline_.Drain();
  }

 private:
  void Send(const rdb::Record& key) {
    const rdb::KeyState& state = key.state;
    const bool replace = on_existing_ == OnExisting::kReplace;
    pipeline_.Select(state.database);
    if (std::max<size_t>(key.facts.bytes, key.value.bytes.size()) > whole_limit_) {
      pipeline_.Drain();
      if (tally_.failure.empty()) Count(key.name, RestoreInParts(server_, key, replace));
      return;
    }
    const IntegerText deadline(state.deadline.value_or(0));
    const IntegerText usage(state.frequency ? *state.frequency
                                            : std::min<uint64_t>(state.idle_seconds.value_or(0), INT64_MAX));
    const std::string payload = rdb::ValuePayload(key.value);
    words_ = {"RESTORE", key.name, deadline, payload};
    if (state.deadline) words_.emplace_back("ABSTTL");
    if (replace) words_.emplace_back("REPLACE");
    if (state.is_protected) words_.emplace_back("PROTECTED");
    if (state.frequency || state.idle_seconds)
      words_.insert(words_.end(), {state.frequency ? "FREQ" : "IDLETIME", usage});
    pipeline_.Send(key.name, words_);
  }

  void Count(std::string_view key, const Answer& answer) {
    if (!answer.failed) {
      ++tally_.imported;
    } else if (on_existing_ == OnExisting::kKeep && answer.text.starts_with("BUSYKEY")) {
      ++tally_.kept;
    } else if (tally_.failure.empty()) {
      tally_.failure = fmt::format("at the key '{}': {}", key, answer.text);
      tally_.out_of_memory = answer.text.starts_with("OOM");
    }
  }

  RespConnection& server_;
  RequestPipeline pipeline_;
  OnExisting on_existing_;
  size_t whole_limit_;
  ImportTally& tally_;
  RequestWords words_;
};

// They go in one command, so if one does not load, nothing has changed.
size_t ImportLibraries(RespConnection& server, const ImportScan& scan, OnExisting on_existing) {
  const auto kept = on_existing == OnExisting::kKeep ? scan.FindExistingLibraries(server) : std::set<std::string>();
  std::vector<std::string> sources;
  for (const auto& [name, source] : scan.libraries) {
    if (!kept.contains(name)) sources.push_back(source);
  }
  if (sources.empty()) return 0;
  server.Must({"FUNCTION", "RESTORE", rdb::LibrariesPayload(sources),
               on_existing == OnExisting::kReplace ? "REPLACE" : "APPEND"});
  return sources.size();
}

uint64_t CountEvictions(RespConnection& server) {
  constexpr std::string_view kField = "evicted_keys:";
  uint64_t count = 0;
  for (const std::string& line : Split(server.Call({"INFO", "stats"}).text, '\n')) {
    if (line.starts_with(kField)) std::from_chars(line.data() + kField.size(), line.data() + line.size(), count);
  }
  return count;
}

void ReportFindings(Report& report, std::string_view name, std::string_view heading, const Findings& findings) {
  json::array rows;
  for (const auto& [what, finding] : findings) {
    json::array examples;
    std::string listed;
    for (const std::string& example : finding.examples) {
      examples.emplace_back(Legible(example));
      listed += fmt::format("{}'{}'", listed.empty() ? "" : ", ", example);
    }
    if (const uint64_t more = finding.count - finding.examples.size(); more != 0)
      listed += " and " + CountText(more) + " more";
    report.Say(fmt::format("{} {}: {}.", heading, what, listed), Tone::kWarning);
    rows.emplace_back(json::object{{"what", what}, {"count", finding.count}, {"examples", std::move(examples)}});
  }
  report.Set(name, json::value(std::move(rows)));
}

// Reports what was found, and returns whether the import may go ahead.
bool ReportScan(Invocation& invocation, const ImportSource& source, const ImportScan& scan, const Findings& existing) {
  Report& report = invocation.report;
  const bool skipping = invocation.options.Switch("skip-unsupported");
  report.Set("snapshot", source.is_snapshot);
  report.Set("keys", scan.keys);
  report.Say(fmt::format("{} has {} and {} to import.", source.name, CountOf(scan.keys, "key"),
                         CountOfLibraries(scan.libraries.size())));
  for (const std::string& remark : source.remarks) report.Say(remark, Tone::kWarning);
  ReportFindings(report, "losses", "Not carried are", scan.losses);
  ReportFindings(report, "unsupported", skipping ? "Leaving out" : "Cannot take", scan.unsupported);
  ReportFindings(report, "existing", "The server already has", existing);
  const bool blocked = !scan.unsupported.empty() && !skipping;
  if (blocked) report.Say("To import all the rest, give --skip-unsupported.");
  if (!existing.empty()) report.Say("To import anyway, give --existing keep or --existing replace.");
  report.Flush();
  return !blocked && existing.empty();
}

void ReportTally(Report& report, const ImportTally& tally, Instant began) {
  const bool finished = tally.failure.empty();
  report.Set("outcome", json::value(finished ? "imported" : "stopped"));
  report.Set("imported", tally.imported);
  report.Set("kept", tally.kept);
  report.Set("expired", tally.expired);
  report.Set("evicted", tally.evicted);
  report.Set("libraries", tally.libraries);
  report.Say(fmt::format("Imported {} and {} in {}.", CountOf(tally.imported, "key"), CountOfLibraries(tally.libraries),
                         DurationText(SteadyNow() - began)));
  if (tally.kept != 0) report.Say(fmt::format("Kept {} that the server had.", CountOf(tally.kept, "key")));
  if (tally.expired != 0) report.Say(fmt::format("Left out {} that had expired.", CountOf(tally.expired, "key")));
  if (tally.evicted != 0)
    report.Say(fmt::format("Memory ran short, and the server evicted {} meanwhile.", CountOf(tally.evicted, "key")),
               Tone::kWarning);
  if (finished) return;
  report.Set("error", json::value(Legible(tally.failure)));
  report.Say("The import is NOT complete. It stopped " + tally.failure, Tone::kBad);
  report.Say(fmt::format("Each key is whole or absent. {} again with --existing keep to go on.",
                         tally.out_of_memory ? "Raise maxmemory or add shards, and run it" : "Run it"));
}

Verdict ImportAll(Invocation& invocation) {
  const Instant began = SteadyNow();
  const Options& options = invocation.options;
  const OnExisting on_existing = ReadOnExisting(options);
  const size_t whole_limit = WholeValueLimit(options);
  Endpoint endpoint = FindServer(invocation);
  endpoint.Connect();  // fail now, and not after a long download

  const ImportSource source = ImportSource::Open(options.Operand(0), options);
  const ImportScan scan(source);
  const std::unique_ptr<RespConnection> server = endpoint.Connect();
  Findings existing;
  if (on_existing == OnExisting::kRefuse) {
    if (const Finding keys = scan.FindExistingKeys(source, *server); keys.count != 0) existing["keys"] = keys;
    for (const std::string& name : scan.FindExistingLibraries(*server)) existing["function libraries"].Add(name);
  }
  if (const bool clear = ReportScan(invocation, source, scan, existing); !clear || options.Switch("dry-run")) {
    invocation.report.Set("outcome", json::value(clear ? "checked" : "refused"));
    invocation.report.Say("Nothing was changed.");
    return clear ? Verdict::kFine : Verdict::kTrouble;
  }

  const uint64_t evicted_before = CountEvictions(*server);
  ImportTally tally{.libraries = ImportLibraries(*server, scan, on_existing)};
  try {
    KeyImporter(*server, on_existing, whole_limit, tally).Run(source);
    tally.evicted = std::max(CountEvictions(*server), evicted_before) - evicted_before;
  } catch (const std::runtime_error& error) {
    if (tally.failure.empty()) tally.failure = fmt::format("with an error: {}", error.what());
  }
  ReportTally(invocation.report, tally, began);
  return tally.failure.empty() ? Verdict::kFine : Verdict::kUnfinished;
}

}  // namespace

int RunImport(const std::vector<std::string>& arguments) {
  constexpr std::string_view kUsage =
      "Usage: ringcache import FILE|redis[s]://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE] [options]\n\n"
      "Copies an RDB file, or a live Redis or Valkey server, with its databases, TTLs and functions. It checks all of\n"
      "the source before it changes anything.\n\n"
      "Exits with 0 when done, 1 on an error and 2 if it refuses, both with nothing changed, and 3 if it stopped "
      "partway.";
  const std::vector<Option> options = WithTransferOptions({
      {"existing", "WHAT", "refuse", "if the server has some of the keys or libraries: refuse, keep or replace", true},
      {"skip-unsupported", "", "", "leave out what ringcache cannot hold, and import the rest", true},
      {"dry-run", "", "", "only check", true},
  });
  return Invoke({kUsage, Join({options, ImportSource::OpenOptions()}), {"FILE or URL"}, true}, arguments, ImportAll);
}

}  // namespace ringcache
