#include "router/cli/transfer/import_scan.h"

#include <fmt/core.h>

#include <stdexcept>

#include "common/cluster/slot.h"
#include "common/resp/inline_words.h"
#include "router/cli/output/terminal.h"
#include "router/cli/transfer/distinct_names.h"

namespace ringcache {
namespace {

// Finds repeated members of a collection, which the RDB reader does not check for.
class RepeatFinder final : public rdb::ValueSink {
 public:
  void Begin(rdb::Kind kind) override {
    has_names_ = kind != rdb::Kind::kString && kind != rdb::Kind::kList;
    names_.Clear();
  }
  bool Add(const rdb::Item& item) override { return !has_names_ || names_.Add(item.name); }

 private:
  bool has_names_ = false;
  DistinctNames names_;
};

// From a first line like "#!lua name=mylib".
void ScanLibrary(std::string_view source, ImportScan& scan) {
  constexpr std::string_view kName = "name=";
  const auto words = SplitInlineWords(source.substr(0, source.find('\n'))).value_or(std::vector<std::string>());
  std::string name;
  for (const std::string& word : words) {
    if (ToLower(word).starts_with(kName)) name = word.substr(kName.size());
  }
  if (name.empty() || !EqualsIgnoreCase(words.front(), "#!lua")) {
    scan.unsupported["a function library that is not Lua"].Add(name);
  } else {
    scan.libraries[name] = source;
  }
}

}  // namespace

void Finding::Add(std::string_view name) {
  constexpr size_t kMostExamples = 5;
  constexpr size_t kLongestExample = 200;
  if (count++ < kMostExamples) examples.emplace_back(name.substr(0, kLongestExample));
}

KeyFate FateOf(const rdb::Record& key, UnixMillis now) {
  if (key.state.deadline && *key.state.deadline <= now) return KeyFate::kExpired;
  return key.facts.obstacle.empty() && key.state.database < kDatabaseCount ? KeyFate::kImported : KeyFate::kUnsupported;
}

ImportScan::ImportScan(const ImportSource& source) {
  const UnixMillis now = SystemClock().Now();
  RepeatFinder repeats;
  DistinctNames seen;
  source.Check(repeats, [&](const rdb::Record& record) {
    const uint64_t database = record.state.database;
    if (record.holds == rdb::Record::Holds::kLibrary) {
      ScanLibrary(record.name, *this);
    } else if (record.holds == rdb::Record::Holds::kModuleData) {
      unsupported["a module's own data"].Add(record.name);
    } else if (const KeyFate fate = FateOf(record, now); fate == KeyFate::kExpired) {
      ++expired;
    } else if (fate == KeyFate::kUnsupported) {
      unsupported[database < kDatabaseCount ? record.facts.obstacle
                                            : fmt::format("a key of database {}, past the last", database)]
          .Add(record.name);
    } else if (seen.Add(record.name, database)) {
      ++keys;
      databases.insert(database);
      if (!record.facts.loss.empty()) losses[std::string(record.facts.loss)].Add(record.name);
    } else {
      throw std::runtime_error(
          fmt::format("cannot import {}: it has the key '{}' twice", source.name, Legible(record.name)));
    }
    return true;
  });
}

std::set<std::string> ImportScan::FindExistingLibraries(RespConnection& server) const {
  std::set<std::string> existing;
  if (libraries.empty()) return existing;
  for (const Answer& library : server.Must({"FUNCTION", "LIST"}).items) {
    if (libraries.contains(library[1].text)) existing.insert(library[1].text);
  }
  return existing;
}

Finding ImportScan::FindExistingKeys(const ImportSource& source, RespConnection& server) const {
  Finding existing;
  RequestPipeline pipeline(server, [&](const std::string& key, const Answer& answer) {
    if (answer.failed)
      throw std::runtime_error(fmt::format("{} refused EXISTS: {}", server.name(), Legible(answer.text)));
    if (answer.number != 0) existing.Add(key);
  });
  std::set<uint64_t> occupied;
  for (const uint64_t database : databases) {
    pipeline.Select(database);
    if (server.Must({"DBSIZE"}).number != 0) occupied.insert(database);
  }
  if (occupied.empty()) return existing;

  const UnixMillis now = SystemClock().Now();
  source.ReadAgain("Looking for keys that exist", [&](const rdb::Record& record) {
    if (record.holds == rdb::Record::Holds::kKey && occupied.contains(record.state.database) &&
        FateOf(record, now) == KeyFate::kImported) {
      pipeline.Select(record.state.database);
      pipeline.Send(record.name, {"EXISTS", record.name});
    }
    return true;
  });
  pipeline.Drain();
  return existing;
}

}  // namespace ringcache
