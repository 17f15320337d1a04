// What an operator can ask for, as pure edits of a draft. Most only record a goal in the map, which the controller then
// works towards.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

#include "router/control/map_draft.h"

namespace ringcache::request {

// Each throws this, with a sentence for the operator, if it cannot be done.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// `rate` is as ClusterMap::move_rate. With neither number, this balances the slots among the shards that there are.
void Scale(MapDraft& draft, std::optional<uint32_t> shards, std::optional<uint32_t> replicas, uint64_t rate);
void SetWeight(MapDraft& draft, uint32_t shard_id, uint32_t weight, uint64_t rate);
void MoveDatabase(MapDraft& draft, uint32_t database, uint32_t shard_id, uint64_t rate);

// Leaves every slot where it is now.
void Cancel(MapDraft& draft);

// To the best replica if `node_id` is empty.
void Failover(MapDraft& draft, uint32_t shard_id, const std::string& node_id);

void Drain(MapDraft& draft, const std::string& node_id);
void Undrain(MapDraft& draft, const std::string& node_id);
void Forget(MapDraft& draft, const std::string& node_id);

// Gives an unserved shard the best in-sync copy that answers. If there is none it starts empty, or with `keep_stale`,
// from what an out-of-sync replica has.
void ResetShard(MapDraft& draft, uint32_t shard_id, bool keep_stale);

}  // namespace ringcache::request
