// HyperLogLogs, kept in strings.
#include "node/types/hyperloglog.h"

#include "node/commands/call.h"
#include "node/types/string.h"

namespace ringcache::commands {
namespace {

namespace hll = hyperloglog;

Status Check(const Reader<String>& string) {
  RETURN_IF_ERROR(string.status());
  return !string.exists() || hll::HasValidHeader(string->Get()) ? Status() : Error::kNotHyperLogLog;
}

std::string_view BytesOf(const Reader<String>& string) { return string.exists() ? string->Get() : hll::Empty(); }

std::span<char> MutableBytes(Editor<String>& string) { return string.Mutate().Extend(0); }

void Commit(Editor<String>& string, const hll::Revision& revision) {
  if (revision.changed() || !string.exists()) string.Mutate().Set(revision.bytes());
  hll::ForgetEstimate(MutableBytes(string));
}

struct Union {
  hll::Registers registers{};
  bool any_dense = false;

  Status Add(const Database& db, ArgList keys) {
    for (const std::string_view key : keys) {
      const auto string = db.Read<String>(key);
      RETURN_IF_ERROR(Check(string));
      any_dense |= hll::IsDense(BytesOf(string));
      if (!hll::MergeInto(registers, BytesOf(string))) return Error::kCorruptHyperLogLog;
    }
    return {};
  }
};

// A dense value cannot be corrupt, so it is changed in place.
bool AddToDense(Editor<String>& string, ArgList elements) {
  bool changed = false;
  for (const std::string_view element : elements) {
    const hll::Observation observation = hll::Observe(element);
    if (hll::DenseRegister(string->Get(), observation.index) >= observation.value) continue;
    const std::span<char> bytes = MutableBytes(string);
    hll::SetDenseRegister(bytes, observation);
    hll::ForgetEstimate(bytes);
    changed = true;
  }
  return changed;
}

}  // namespace

Status PfAdd(Call& call) {
  auto string = call.db.Edit<String>(call.args.Text());
  RETURN_IF_ERROR(Check(string));
  if (hll::IsDense(BytesOf(string))) return call.reply.Integer(AddToDense(string, call.args.Rest()) ? 1 : 0);
  hll::Revision revision(BytesOf(string));
  for (const std::string_view element : call.args.Rest()) {
    if (!revision.Raise(hll::Observe(element))) return Error::kCorruptHyperLogLog;
  }
  if (string.exists() && !revision.changed()) return call.reply.Integer(0);
  Commit(string, revision);
  return call.reply.Integer(1);
}

// As in Redis, counting one key writes the estimate into its value.
Status PfCount(Call& call) {
  if (call.args.size() > 1) {
    Union all;
    RETURN_IF_ERROR(all.Add(call.db, call.args.Rest()));
    return call.reply.Integer(hll::Estimate(all.registers));
  }
  auto string = call.db.ReadAndEdit<String>(call.args.Text());
  RETURN_IF_ERROR(Check(string));
  if (const auto cached = hll::CachedEstimate(BytesOf(string))) return call.reply.Integer(*cached);
  const std::optional<int64_t> estimate = hll::Estimate(string->Get());
  if (!estimate) return Error::kCorruptHyperLogLog;
  hll::CacheEstimate(MutableBytes(string), *estimate);
  // Estimating takes floating point and a pass over all registers, so the journal gets the header that holds it.
  const std::string_view header = string->Get().substr(0, hll::kHeaderSize);
  call.db.keyspace().Restate(string.cell().slot(), {{"setrange", string.cell().key(), "0", header}});
  return call.reply.Integer(*estimate);
}

Status PfMerge(Call& call) {
  const ArgList keys = call.args.Rest();
  Union all;
  RETURN_IF_ERROR(all.Add(call.db, keys));
  auto target = call.db.Edit<String>(keys[0]);
  hll::Revision revision(BytesOf(target));
  if (all.any_dense && !revision.MakeDense()) return Error::kCorruptHyperLogLog;
  for (size_t i = 0; i < hll::kRegisterCount; ++i) {
    if (all.registers[i] != 0 && !revision.Raise({i, all.registers[i]})) return Error::kCorruptHyperLogLog;
  }
  call.db.keyspace().RecordResults();
  Commit(target, revision);
  return call.reply.Ok();
}

}  // namespace ringcache::commands
