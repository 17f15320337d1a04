// A part is RESP integers (its home, time, phases and whether it is finished), its vetoes as a word, and its slot
// ranges.
#include "node/engine/cross_shard/part_store.h"

#include "common/base/check.h"
#include "common/resp/reply_reader.h"

namespace ringcache {

PartStore::PartStore(Keyspace& keyspace, SlotId first_slot, const link::BatchId& batch)
    : keys_(keyspace, first_slot), name_(reinterpret_cast<const char*>(&batch), sizeof(batch)) {}

std::vector<Part> PartStore::Load(Keyspace& keyspace, SlotId first_slot) {
  std::vector<Part> parts;
  InternalKeys(keyspace, first_slot).ForEach(InternalKey::kPart, [&](std::string_view name, std::string_view text) {
    CHECK(name.size() == sizeof(link::BatchId));
    Part& part = parts.emplace_back(Part{.batch = ringcache::Load<link::BatchId>(name.data())});
    ReplyReader fields(text);
    part.home = static_cast<SlotId>(fields.Number());
    part.now = fields.Number();
    part.phases = static_cast<uint32_t>(fields.Number());
    part.finished = fields.Number() != 0;
    part.vetoes = fields.Bulk();
    std::string_view ranges = fields.rest();
    const bool sound = link::TakeSlotRanges(ranges, part.slots) && !part.slots.empty();
    CHECK(sound);
  });
  return parts;
}

void PartStore::Save(const Part& part) const {
  Buffer text;
  Reply fields(text, Protocol::kResp2);
  for (const int64_t number : {int64_t{part.home}, part.now, int64_t{part.phases}, int64_t{part.finished ? 1 : 0}})
    fields.Integer(number);
  fields.Bulk(part.vetoes);
  link::AppendSlotRanges(text, part.slots);
  keys_.Put(InternalKey::kPart, name_, text.view());
}

void PartStore::Erase(const Part& part) const {
  keys_.Erase(InternalKey::kPart, name_);
  keys_.Erase(InternalKey::kPlan, name_);
  for (uint32_t phase = 1; phase <= part.phases; ++phase)
    keys_.Erase(InternalKey::kResults, name_ + std::to_string(phase));
}

void PartStore::SaveResults(uint32_t phase, std::string_view results) const {
  keys_.Put(InternalKey::kResults, name_ + std::to_string(phase), results);
}

std::string_view PartStore::results(uint32_t phase) const {
  return keys_.Find(InternalKey::kResults, name_ + std::to_string(phase)).value_or("");
}

}  // namespace ringcache
