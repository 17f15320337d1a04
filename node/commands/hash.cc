// Hashes.
#include <cmath>

#include "node/commands/collections.h"
#include "node/types/dictionary.h"

namespace ringcache::commands {
namespace {

Status PutFields(Call& call, size_t& added) {
  const auto key = call.args.Text();
  if (call.args.size() % 2 != 0) return Error::kArity;
  auto hash = call.db.Edit<Hash>(key);
  RETURN_IF_ERROR(hash.status());
  while (!call.args.empty()) {
    const auto field = call.args.Text();
    added += hash.Mutate().Put(field, call.args.Text()) ? 1 : 0;
  }
  return {};
}

// write(value) gets nothing for a missing field.
template <class Write>
Status ReadFields(Call& call, Write write) {
  const auto hash = call.db.Read<Hash>(call.args.Text());
  RETURN_IF_ERROR(hash.status());
  for (const std::string_view field : call.args.Rest()) write(hash->Find(field));
  return {};
}

Status ListColumn(Call& call, std::string_view Row::* column) {
  const auto hash = call.db.Read<Hash>(call.args.Text());
  RETURN_IF_ERROR(hash.status());
  call.reply.Array(hash->size());
  hash->ForEach([&](const Row& row) { call.reply.Bulk(row.*column); });
  return {};
}

void WriteRow(Reply& reply, const Row& row) {
  reply.Bulk(row.name);
  reply.Bulk(row.value);
}

}  // namespace

Status HSet(Call& call) {
  size_t added = 0;
  RETURN_IF_ERROR(PutFields(call, added));
  return call.reply.Count(added);
}

Status HMSet(Call& call) {
  size_t added = 0;
  RETURN_IF_ERROR(PutFields(call, added));
  return call.reply.Ok();
}

// As with SETNX, a key that it creates is protected from eviction.
Status HSetNx(Call& call) {
  auto hash = call.db.Edit<Hash>(call.args.Text());
  RETURN_IF_ERROR(hash.status());
  const auto field = call.args.Text();
  if (hash->Contains(field)) return call.reply.Integer(0);
  const bool created = !hash.exists();
  hash.Mutate().PutNew(field, call.args.Text());
  if (created) hash.MutateKey().SetProtected(true);
  return call.reply.Integer(1);
}

Status HGet(Call& call) {
  return ReadFields(call, [&](const auto& value) { call.reply.BulkOrNull(value); });
}

Status HMGet(Call& call) {
  call.reply.Array(call.args.size() - 1);
  return HGet(call);
}

Status HExists(Call& call) {
  return ReadFields(call, [&](const auto& value) { call.reply.Integer(value ? 1 : 0); });
}

Status HStrLen(Call& call) {
  return ReadFields(call, [&](const auto& value) { call.reply.Count(value.value_or("").size()); });
}

Status HGetAll(Call& call) {
  const auto hash = call.db.Read<Hash>(call.args.Text());
  RETURN_IF_ERROR(hash.status());
  call.reply.Map(hash->size());
  hash->ForEach([&](const Row& row) { WriteRow(call.reply, row); });
  return {};
}

Status HKeys(Call& call) { return ListColumn(call, &Row::name); }

Status HVals(Call& call) { return ListColumn(call, &Row::value); }

Status HLen(Call& call) { return CountRows<Hash>(call); }

Status HDel(Call& call) { return EraseRows<Hash>(call); }

Status HIncrBy(Call& call) {
  const auto key = call.args.Text();
  const auto field = call.args.Text();
  const int64_t delta = call.args.Integer();
  RETURN_IF_ERROR(call.args.Finish());

  auto hash = call.db.Edit<Hash>(key);
  RETURN_IF_ERROR(hash.status());
  int64_t value = 0;
  if (const auto old = hash->Find(field); old && !ParseInteger(*old, value)) return Error::kHashValueNotInteger;
  if (__builtin_add_overflow(value, delta, &value)) return Error::kOverflow;
  hash.Mutate().Put(field, IntegerText(value));
  return call.reply.Integer(value);
}

Status HIncrByFloat(Call& call) {
  const auto key = call.args.Text();
  const auto field = call.args.Text();
  long double delta = 0;
  if (!ParseLongDouble(call.args.Text(), delta)) return Error::kNotFloat;
  if (!std::isfinite(delta)) return Error::kValueNotFinite;

  auto hash = call.db.Edit<Hash>(key);
  RETURN_IF_ERROR(hash.status());
  long double value = 0;
  if (const auto old = hash->Find(field); old && !ParseLongDouble(*old, value)) return Error::kHashValueNotFloat;
  if (!std::isfinite(value + delta)) return Error::kNotFinite;
  const std::string text = LongDoubleText(value + delta);
  hash.Mutate().Put(field, text);
  // A long double differs between processors.
  call.db.keyspace().Restate(hash.cell().slot(), {{"hset", key, field, text}});
  return call.reply.Bulk(text);
}

Status HRandField(Call& call) {
  return PickRows<Hash>(call, "withvalues", [&](const Row& row) { call.reply.Bulk(row.value); });
}

Status HScan(Call& call) {
  return ScanRows<Hash>(call, 2, [&](const Row& row) { WriteRow(call.reply, row); });
}

}  // namespace ringcache::commands
