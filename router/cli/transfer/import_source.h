// What an import reads: an RDB file, or a copy of a live server in that form. It is all at hand before anything is
// changed, and can be read more than once.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/options/options.h"
#include "common/rdb/file.h"
#include "router/cli/transfer/transfer_file.h"

namespace ringcache {

struct ImportSource {
  // A path, or redis[s]://[[user]:password@]host[:port][/database].
  static ImportSource Open(const std::string& place, const Options& options);

  // Those that Open reads.
  static std::vector<Option> OpenOptions();

  // Calls visit(record) for each record until it returns false, and shows the progress. The sink gets the values of
  // all databases. Throws if the source is damaged.
  using Visit = std::function<bool(const rdb::Record&)>;
  void Check(rdb::ValueSink& sink, const Visit& visit) const { Read("Checking", true, sink, visit); }
  void ReadAgain(std::string activity, const Visit& visit) const;

  std::string name;  // with no password in it
  std::unique_ptr<MappedFile> file;
  std::optional<uint64_t> only_database;
  bool is_snapshot = true;  // of one instant
  std::vector<std::string> remarks;

 private:
  void Read(std::string activity, bool verify_checksum, rdb::ValueSink& sink, const Visit& visit) const;
};

}  // namespace ringcache
