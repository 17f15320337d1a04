#include "common/rpc/conversions.h"

#include <fmt/core.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <set>
#include <stdexcept>
#include <utility>

#include "common/rpc/map_text.h"

namespace ringcache {
namespace {

constexpr uint32_t kMapFormat = 2;

void Require(bool condition, std::string_view fault) {
  if (!condition) throw std::runtime_error(std::string(fault));
}

Address ToAddress(const std::string& text) {
  const auto address = Address::Parse(text);
  if (!address) throw std::runtime_error(fmt::format("\"{}\" is not an address", text));
  return *address;
}

template <class Message>
using Repeated = google::protobuf::RepeatedPtrField<Message>;

void WriteSlots(const std::vector<SlotRange>& ranges, Repeated<v1::SlotRange>& messages) {
  for (const SlotRange& range : ranges) {
    v1::SlotRange& message = *messages.Add();
    message.set_begin(range.begin);
    message.set_end(range.end);
  }
}

std::vector<SlotRange> ReadSlots(const Repeated<v1::SlotRange>& messages) {
  std::vector<SlotRange> ranges;
  for (const v1::SlotRange& message : messages) {
    Require(message.begin() < message.end() && message.end() <= kSlotCount, "a slot is out of range");
    ranges.push_back({static_cast<SlotId>(message.begin()), static_cast<SlotId>(message.end())});
  }
  return ranges;
}

void Assign(const Repeated<v1::SlotRange>& slots, ShardId shard, std::vector<ShardId>& owners) {
  for (const SlotRange& range : ReadSlots(slots)) {
    for (SlotId slot = range.begin; slot < range.end; ++slot) {
      Require(std::exchange(owners[slot], shard) == kNoShard, "a slot has two owners");
    }
  }
}

void WriteShards(const ClusterMap& map, Repeated<v1::Shard>& messages) {
  std::map<ShardId, std::vector<SlotRange>> owned;
  std::map<ShardId, std::vector<SlotRange>> awaited;
  for (size_t begin = 0, end = 0; begin < map.owners.size(); begin = end) {
    while (end < map.owners.size() && map.owners[end] == map.owners[begin]) ++end;
    owned[map.owners[begin]].push_back({static_cast<SlotId>(begin), static_cast<SlotId>(end)});
  }
  for (size_t slot = 0; slot < map.goal.size(); ++slot) {
    if (map.goal[slot] != map.owners[slot]) AppendSlot(awaited[map.goal[slot]], slot);
  }
  for (const Shard& shard : map.shards) {
    v1::Shard& message = *messages.Add();
    message.set_id(shard.id);
    message.set_weight(shard.weight);
    message.set_term(shard.term);
    message.set_primary(shard.primary);
    message.mutable_replicas()->Add(shard.replicas.begin(), shard.replicas.end());
    WriteCopies(shard.in_sync, *message.mutable_in_sync());
    message.set_revision(shard.revision);
    message.set_successor(shard.successor);
    message.set_successor_since(shard.successor_since);
    message.set_first_term(shard.first_term);
    message.set_retiring(shard.retiring);
    WriteSlots(owned[shard.id], *message.mutable_slots());
    WriteSlots(awaited[shard.id], *message.mutable_awaited_slots());
  }
}

Shard ReadShard(const v1::Shard& message) {
  Require(message.id() != kNoShard && message.id() <= UINT16_MAX, "a shard has no valid id");
  Require(message.weight() >= 1 && message.weight() <= kMaxWeight, "a shard has no valid weight");
  return {.id = static_cast<ShardId>(message.id()),
          .weight = message.weight(),
          .term = message.term(),
          .primary = message.primary(),
          .replicas = {message.replicas().begin(), message.replicas().end()},
          .in_sync = ReadCopies(message.in_sync()),
          .revision = message.revision(),
          .successor = message.successor(),
          .successor_since = message.successor_since(),
          .first_term = message.first_term(),
          .retiring = message.retiring()};
}

// Code that follows a map relies on every id in it naming a node or a shard.
void CheckShards(const ClusterMap& map) {
  std::map<std::string_view, ShardId> places;
  for (const Member& node : map.nodes) Require(places.emplace(node.id, kNoShard).second, "two nodes have the same id");
  std::set<ShardId> ids;
  for (const Shard& shard : map.shards) {
    Require(ids.insert(shard.id).second, "two shards have the same id");
    const auto place = [&](const std::string& node) {
      Require(places.contains(node), "a shard's node is not among the nodes");
      Require(std::exchange(places[node], shard.id) == kNoShard, "a node is in two shards");
    };
    if (!shard.primary.empty()) place(shard.primary);
    std::ranges::for_each(shard.replicas, place);
    for (const Copy& copy : shard.in_sync) Require(places[copy.node] == shard.id, "a copy is not in its shard");
    Require(shard.successor.empty() || places[shard.successor] == shard.id, "a successor is not in its shard");
  }
}

SlotMove ReadMove(const v1::SlotMove& message, const ClusterMap& map) {
  SlotMove move{message.id(), static_cast<ShardId>(message.from()), static_cast<ShardId>(message.to()),
                ReadSlots(message.slots()), message.may_seal()};
  Require(move.from != move.to && map.FindShard(move.from) != nullptr && map.FindShard(move.to) != nullptr,
          "a move is not between two shards");
  return move;
}

// A map above this process's level may have had fields that it does not know, and storing it would drop them.
v1::ClusterMap ToStore(const ClusterMap& map) {
  Require(map.feature_level <= OwnFeatureLevel(),
          DescribeLowLevel("this router", OwnFeatureLevel(), map.feature_level));
  return ToProto(map);
}

}  // namespace

void WriteCopies(const std::vector<Copy>& copies, google::protobuf::RepeatedPtrField<v1::Copy>& messages) {
  for (const Copy& copy : copies) {
    v1::Copy& message = *messages.Add();
    message.set_node(copy.node);
    message.set_incarnation(copy.incarnation);
  }
}

std::vector<Copy> ReadCopies(const google::protobuf::RepeatedPtrField<v1::Copy>& messages) {
  std::vector<Copy> copies;
  for (const v1::Copy& message : messages) copies.push_back({message.node(), message.incarnation()});
  return copies;
}

v1::Member ToProto(const Member& member) {
  v1::Member message;
  message.set_id(member.id);
  message.set_incarnation(member.incarnation);
  message.set_address(member.address.ToString());
  message.set_admin_address(member.admin_address.ToString());
  message.set_zone(member.zone);
  message.set_pid(member.pid);
  message.mutable_options()->insert(member.options.begin(), member.options.end());
  message.set_host(member.host);
  message.set_draining(member.draining);
  message.set_feature_level(member.feature_level);
  return message;
}

Member FromProto(const v1::Member& message) {
  Require(!message.id().empty(), "a member has no id");
  return {.id = message.id(),
          .incarnation = message.incarnation(),
          .address = ToAddress(message.address()),
          .admin_address = ToAddress(message.admin_address()),
          .zone = message.zone(),
          .pid = message.pid(),
          .options = {message.options().begin(), message.options().end()},
          .host = message.host(),
          .draining = message.draining(),
          .feature_level = message.feature_level()};
}

v1::ClusterMap ToProto(const ClusterMap& map) {
  v1::ClusterMap message;
  message.set_format(kMapFormat);
  message.set_cluster_id(map.cluster_id);
  message.set_epoch(map.epoch);
  message.set_hash_seed(map.hash_seed);
  message.mutable_shape()->set_shards(map.shape.shards);
  message.mutable_shape()->set_replicas(map.shape.replicas);
  for (const Member& router : map.routers) *message.add_routers() = ToProto(router);
  for (const Member& node : map.nodes) *message.add_nodes() = ToProto(node);
  WriteShards(map, *message.mutable_shards());
  for (const SlotMove& move : map.moves) {
    v1::SlotMove& added = *message.add_moves();
    added.set_id(move.id);
    added.set_from(move.from);
    added.set_to(move.to);
    added.set_may_seal(move.may_seal);
    WriteSlots(move.slots, *added.mutable_slots());
  }
  message.set_move_rate(map.move_rate);
  message.set_feature_level(map.feature_level);
  message.mutable_settings()->insert(map.settings.begin(), map.settings.end());
  return message;
}

ClusterMap FromProto(const v1::ClusterMap& message) {
  Require(message.format() >= 1 && message.format() <= kMapFormat,
          fmt::format("the map has format {}, and this version reads formats 1 to {}", message.format(), kMapFormat));
  Require(!message.cluster_id().empty(), "the map has no cluster id");
  ClusterMap map{.cluster_id = message.cluster_id(),
                 .epoch = message.epoch(),
                 .hash_seed = message.hash_seed(),
                 .shape = {message.shape().shards(), message.shape().replicas()},
                 .owners = std::vector(kSlotCount, kNoShard),
                 .goal = std::vector(kSlotCount, kNoShard),
                 .move_rate = message.move_rate(),
                 .settings = {message.settings().begin(), message.settings().end()},
                 .feature_level = message.feature_level()};
  for (const v1::Member& router : message.routers()) map.routers.push_back(FromProto(router));
  for (const v1::Member& node : message.nodes()) map.nodes.push_back(FromProto(node));
  for (const v1::Shard& shard : message.shards()) {
    const ShardId id = map.shards.emplace_back(ReadShard(shard)).id;
    Assign(shard.slots(), id, map.owners);
    Assign(shard.awaited_slots(), id, map.goal);
  }
  CheckShards(map);
  for (SlotId slot = 0; slot < kSlotCount; ++slot) {
    Require(map.owners[slot] != kNoShard, "a slot has no owner");
    if (map.goal[slot] == kNoShard) map.goal[slot] = map.owners[slot];
  }
  for (const v1::SlotMove& move : message.moves()) map.moves.push_back(ReadMove(move, map));
  return map;
}

std::string MapToText(const ClusterMap& map) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  options.preserve_proto_field_names = true;
  std::string text;
  const auto status = google::protobuf::util::MessageToJsonString(ToStore(map), &text, options);
  Require(status.ok(), status.ToString());
  return text;
}

ClusterMap MapFromText(const std::string& text) {
  // A newer format has fields that are unknown here, and should be refused for its number.
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  v1::ClusterMap message;
  Require(google::protobuf::util::JsonStringToMessage(text, &message, options).ok(), "it is not a cluster map");
  return FromProto(message);
}

std::string MapToBytes(const ClusterMap& map) { return ToStore(map).SerializeAsString(); }

ClusterMap MapFromBytes(const std::string& bytes) {
  v1::ClusterMap message;
  Require(message.ParseFromString(bytes), "it is not a cluster map");
  return FromProto(message);
}

}  // namespace ringcache
