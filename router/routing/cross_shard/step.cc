#include "router/routing/cross_shard/step.h"

#include <algorithm>

#include "common/base/check.h"
#include "common/commands/slot_need.h"
#include "router/routing/cross_shard/flows.h"

namespace ringcache {

Phase::Phase(const PartSlots& parts) : slots_(parts), parts_(parts.size()) {
  for (size_t part = 0; part < parts.size(); ++part) {
    for (const SlotRange& range : parts[part]) part_by_first_slot_.emplace_back(range.begin, part);
  }
  std::ranges::sort(part_by_first_slot_);
}

size_t Phase::PartOf(SlotId slot) const {
  const auto after = std::ranges::upper_bound(part_by_first_slot_, slot, {}, &std::pair<SlotId, uint16_t>::first);
  CHECK(after != part_by_first_slot_.begin());
  return std::prev(after)->second;
}

void Phase::Add(size_t part, link::Operation operation, std::string_view bytes, std::string_view lent, Step& step,
                size_t result) {
  operation.size = static_cast<uint32_t>(bytes.size());
  operation.lent_size = static_cast<uint32_t>(lent.size());
  Buffer& out = parts_[part].operations;
  out.Append({reinterpret_cast<const char*>(&operation), sizeof(operation)});
  out.Append(bytes);
  out.Append(lent);
  parts_[part].results.emplace_back(&step, result);
}

void Phase::TakeResults(size_t part, std::string_view results) {
  for (const auto& [step, index] : parts_[part].results) {
    const auto result = link::TakeResult(results);
    step->results_[index] = result.value_or("");
    step->lost_ |= !result;
  }
  parts_[part].results.clear();
  parts_[part].operations.Clear();
}

Step::Step(Phase& phase, const Client& client, int database, std::string_view request)
    : phase_(phase), client_(client), database_(database), request_(ParseWhole(request, words_)) {
  CHECK(request_.command != nullptr);
}

SlotId Step::SlotOf(std::string_view key) const { return SlotOfKey(key, database_); }

bool Step::Plan() {
  if (!std::exchange(begun_, true)) {
    PlanCommand(*this);
  } else if (const auto next = std::exchange(next_, nullptr); !lost_) {
    Results results = std::exchange(results_, {});
    next(results);
  }
  return !next_;
}

void Step::Add(size_t part, Verb verb, SlotId slot, bool remembered, std::string_view bytes, std::string_view lent) {
  link::Operation operation{.client = client_.handle,
                            .slot = slot,
                            .flags = client_.flags,
                            .verb = verb,
                            .remembered = link::ToBool(remembered)};
  // A client caches only what its own reads show, and plans read the replies of looks as RESP2.
  if (verb == Verb::kLook || !request_.command->Has(kRead)) operation.flags &= ~link::kTracked;
  if (verb == Verb::kLook) operation.flags &= ~link::kResp3;
  if (verb == Verb::kScript) operation.flags = client_.flags;
  phase_.Add(part, operation, bytes, lent, *this, results_.size());
  results_.emplace_back();
}

void Step::Fail(Error error) {
  Buffer bytes;
  Reply(bytes, Protocol::kResp2).Fail(error, request_.command->name);
  reply_ = bytes.view();
}

bool Step::WriteReply(Reply& reply) {
  if (!reply_ && lost_) return false;
  if (reply_) {
    reply.Raw(*reply_);
  } else if (merge_) {
    merge_(results_, reply);
  } else {
    reply.Raw(results_.front());
  }
  return true;
}

}  // namespace ringcache
