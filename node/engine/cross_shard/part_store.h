// What a shard journals about its parts of batches. It is in the internal keys of each part's first slot, so a replica
// that takes over has it. A move waits until its slots have no parts.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/link/batch_messages.h"
#include "node/engine/dispatch/internal_keys.h"

namespace ringcache {

struct Part {
  link::BatchId batch;
  std::vector<SlotRange> slots;  // ascending; never empty
  SlotId home = 0;
  UnixMillis now = 0;   // the time at which all its phases run
  uint32_t phases = 0;  // that have run
  bool finished = false;
  std::string vetoes;

  SlotId first_slot() const { return slots.front().begin; }
};

class PartStore {
 public:
  PartStore(Keyspace& keyspace, SlotId first_slot, const link::BatchId& batch);

  // All the parts that begin at that slot.
  static std::vector<Part> Load(Keyspace& keyspace, SlotId first_slot);

  void Save(const Part& part) const;
  void Erase(const Part& part) const;

  void SavePlan(std::string_view plan) const { keys_.Put(InternalKey::kPlan, name_, plan); }
  std::string_view plan() const { return keys_.Find(InternalKey::kPlan, name_).value_or(""); }

  void SaveResults(uint32_t phase, std::string_view results) const;
  std::string_view results(uint32_t phase) const;

  // After this the part cannot be prepared, for link::kFenceKept.
  void Fence(UnixMillis now) const { keys_.Put(InternalKey::kFence, name_, {}, now + link::kFenceKept.count()); }
  bool fenced() const { return keys_.Find(InternalKey::kFence, name_).has_value(); }

 private:
  InternalKeys keys_;
  std::string name_;
};

}  // namespace ringcache
