// Redis's formats: a file as `ringcache import` reads it, and a payload as RESTORE does.
#include "common/rdb/file.h"
#include "common/rdb/output.h"
#include "common/rdb/payload.h"
#include "common/resp/reply_reader.h"
#include "tests/fuzz/bare_engine.h"
#include "tests/fuzz/targets.h"

namespace ringcache::fuzz {

void RdbFile(std::string_view input) {
  rdb::FileReader file(input, false);
  rdb::ValueSink sink;
  while (const rdb::Record* const record = file.Next(sink)) {
    if (record->holds != rdb::Record::Holds::kKey || !record->facts.obstacle.empty()) continue;
    rdb::ValueFacts facts;
    Check(rdb::ReadWholeValue(record->value, sink, facts).empty() && facts.count == record->facts.count,
          "a value reads the same outside its file");
  }
  Check(file.offset() <= input.size(), "a fault is placed within the file");
}

// The input is a payload without its checksum.
void Dump(std::string_view input) {
  std::string payload(input);
  rdb::AppendLittleEndian(payload, rdb::Checksum(input), 8);
  rdb::ReadLibrariesPayload(payload);

  BareEngine& node = BareEngine::Take();
  if (node.Run({"restore", "key", "0", payload}) != "+OK\r\n" || BareEngine::Crowded()) return;
  const std::string type = node.Run({"type", "key"});
  const uint64_t digest = node.Digest();
  const std::string dumped(ReplyReader(node.Run({"dump", "key"})).Bulk());
  Check(node.Run({"restore", "key", "0", dumped, "replace"}) == "+OK\r\n", "what DUMP wrote can be restored");
  // The version that DUMP writes has no place for when a consumer was last active.
  Check(type == "+stream\r\n" || node.Digest() == digest, "DUMP keeps the value");
  node.CheckSnapshot(input);
}

}  // namespace ringcache::fuzz
