#include "router/cli/transfer/import_live.h"

#include <fmt/core.h>

#include <charconv>
#include <stdexcept>

#include "common/base/numbers.h"
#include "common/rdb/payload.h"
#include "router/cli/transfer/distinct_names.h"

namespace ringcache {
namespace {

void ReceiveCounted(RespConnection& redis, uint64_t size, UnnamedFile& file, ProgressLine& progress) {
  while (file.size() < size) {
    file.Append(redis.ReadSome().substr(0, size - file.size()));
    progress.ShowBytes(file.size(), size);
  }
}

void ReceiveUntil(RespConnection& redis, std::string_view mark, UnnamedFile& file, ProgressLine& progress) {
  std::string held;  // may end with the start of the mark
  while (true) {
    held += redis.ReadSome();
    if (const size_t end = held.find(mark); end != std::string::npos) return file.Append({held.data(), end});
    const size_t settled = held.size() - std::min(held.size(), mark.size());
    file.Append({held.data(), settled});
    held.erase(0, settled);
    progress.ShowBytes(file.size(), 0);
  }
}

// Returns the server's error if it refuses to send a snapshot.
std::optional<std::string> ReceiveSnapshot(RespConnection& redis, UnnamedFile& file) {
  constexpr std::string_view kMarked = "$EOF:";
  ProgressLine progress("Receiving a snapshot");
  // These spare the server its disk, and a buffer of later writes. A server that does not know these options still
  // works.
  redis.Call({"REPLCONF", "capa", "eof"});
  redis.Call({"REPLCONF", "rdb-only", "1"});
  // Valkey 9 hangs up on a replica that it takes for older, if the data needs its own format.
  redis.Call({"REPLCONF", "version", "9.0.0"});
  redis.Send({"SYNC"});
  std::string header;
  while (header.empty()) header = redis.ReadLine();  // blank lines say that it is still at work

  if (header.starts_with("-ERR") || header.starts_with("-NOPERM")) return header.substr(1);
  if (header.starts_with(kMarked) && header.size() > kMarked.size()) {
    ReceiveUntil(redis, header.substr(kMarked.size()), file, progress);
  } else if (int64_t size = 0; header[0] == '$' && ParseInteger(header.substr(1), size) && size >= 0) {
    ReceiveCounted(redis, size, file, progress);
  } else {
    throw std::runtime_error(fmt::format("{} gives no snapshot: {}", redis.name(), Legible(header)));
  }
  return std::nullopt;
}

std::vector<uint64_t> DatabasesInUse(RespConnection& redis) {
  std::vector<uint64_t> databases;
  for (const std::string& line : Split(redis.Must({"INFO", "keyspace"}).text, '\n')) {
    if (line.starts_with("db")) std::from_chars(line.data() + 2, line.data() + line.size(), databases.emplace_back());
  }
  return databases;
}

void CopyDatabase(RespConnection& redis, uint64_t database, rdb::FileWriter& file) {
  ProgressLine progress(fmt::format("Reading database {}", database));
  if (const Answer selected = redis.Call({"SELECT", std::to_string(database)}); selected.failed && database != 0)
    throw std::runtime_error(fmt::format("{} refused SELECT: {}", redis.name(), Legible(selected.text)));
  const bool tells_deadlines = !redis.Call({"PEXPIRETIME", ""}).failed;
  DistinctNames listed;  // SCAN may list a key twice
  uint64_t keys = 0;
  const auto request = [&](const std::string& key) {
    redis.Send({"DUMP", key});
    redis.Send({tells_deadlines ? "PEXPIRETIME" : "PTTL", key});
  };
  ScanKeys(redis, request, [&](const std::string& key) {
    constexpr int64_t kGone = -2;
    const Answer dump = redis.ReadSuccess("DUMP");
    const int64_t time = redis.ReadSuccess("PTTL").number;
    if (dump.null || time == kGone || !listed.Add(key)) return;
    const auto value = rdb::ReadValuePayload(dump.text);
    if (!value || value->tag == rdb::Tag::kKeyMetadata)
      throw std::runtime_error(fmt::format("cannot read the DUMP of '{}' from {}", Legible(key), redis.name()));
    rdb::KeyState state{.database = database};
    if (time >= 0) state.deadline = tells_deadlines ? time : SystemClock().Now() + std::min(time, INT64_MAX / 2);
    file.AddKey(key, state, *value);
    progress.ShowKeys(++keys, 0, 0);
  });
}

void CopyKeyByKey(RespConnection& redis, UnnamedFile& copy, ImportSource& source) {
  const Answer functions = redis.Call({"FUNCTION", "DUMP"});
  const auto sample = rdb::ReadValuePayload(functions.text);
  rdb::FileWriter file(sample ? sample->version : rdb::kWrittenVersion,
                       [&](std::string_view bytes) { copy.Append(bytes); });
  if (const auto libraries = rdb::ReadLibrariesPayload(functions.text)) {
    if (libraries->has_other_records || !libraries->fault.empty())
      throw std::runtime_error(fmt::format("cannot read the functions of {}", redis.name()));
    for (const std::string& library : libraries->sources) file.AddLibrary(library);
  } else {
    source.remarks.push_back("It gave no functions: " + functions.text);
  }
  for (const uint64_t database : source.only_database ? std::vector{*source.only_database} : DatabasesInUse(redis))
    CopyDatabase(redis, database, file);
  file.Finish();
}

}  // namespace

void CopyLiveServer(RespConnection& redis, ImportSource& source) {
  UnnamedFile copy(std::filesystem::temp_directory_path());
  if (const auto refusal = ReceiveSnapshot(redis, copy)) {
    source.is_snapshot = false;
    source.remarks.push_back(
        fmt::format("{} gives no snapshot, so each key was read at its own time: {}", source.name, *refusal));
    CopyKeyByKey(redis, copy, source);
  }
  source.file = std::make_unique<MappedFile>(copy);
}

}  // namespace ringcache
