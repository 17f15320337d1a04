// What nodes say about themselves, and the cluster's status, to and from protobuf.
#include "common/rpc/conversions.h"

namespace ringcache {

v1::NodeState ToProto(const NodeState& state) {
  v1::NodeState message;
  message.set_incarnation(state.incarnation);
  message.set_keys(state.keys);
  message.set_used_memory(state.used_memory);
  message.set_maxmemory(state.maxmemory);
  message.set_epoch(state.epoch);
  message.set_log_whole(state.log_whole);
  message.set_leaving(state.leaving);
  message.set_disk_failed(state.disk_failed);
  message.set_disk_stalled(state.disk_stalled);
  message.set_sync_late(state.sync_late);
  message.set_out_of_memory(state.out_of_memory);
  message.set_script_busy(state.script_busy);
  message.set_script_unkillable(state.script_unkillable);
  message.set_diverged(state.diverged);
  message.set_lost_term(state.lost_term);
  message.set_handed_over_term(state.handed_over_term);
  message.set_ready_move(state.ready_move);
  message.set_sealed_move(state.sealed_move);
  message.set_failed_move(state.failed_move);
  message.set_moved_keys(state.moved_keys);
  message.set_moved_bytes(state.moved_bytes);
  message.set_log_term(state.position.term);
  message.set_log_sequence(state.position.sequence);
  message.mutable_linked_routers()->Add(state.linked_routers.begin(), state.linked_routers.end());
  if (state.proposal) {
    v1::Proposal& proposal = *message.mutable_proposal();
    proposal.set_term(state.proposal->term);
    proposal.set_revision(state.proposal->revision);
    WriteCopies(state.proposal->in_sync, *proposal.mutable_in_sync());
  }
  return message;
}

NodeState FromProto(const v1::NodeState& message) {
  NodeState state;
  state.incarnation = message.incarnation();
  state.keys = message.keys();
  state.used_memory = message.used_memory();
  state.maxmemory = message.maxmemory();
  state.epoch = message.epoch();
  state.log_whole = message.log_whole();
  state.leaving = message.leaving();
  state.disk_failed = message.disk_failed();
  state.disk_stalled = message.disk_stalled();
  state.sync_late = message.sync_late();
  state.out_of_memory = message.out_of_memory();
  state.script_busy = message.script_busy();
  state.script_unkillable = message.script_unkillable();
  state.diverged = message.diverged();
  state.lost_term = message.lost_term();
  state.handed_over_term = message.handed_over_term();
  state.ready_move = message.ready_move();
  state.sealed_move = message.sealed_move();
  state.failed_move = message.failed_move();
  state.moved_keys = message.moved_keys();
  state.moved_bytes = message.moved_bytes();
  state.position = {message.log_term(), message.log_sequence()};
  state.linked_routers = {message.linked_routers().begin(), message.linked_routers().end()};
  if (message.has_proposal()) {
    const v1::Proposal& proposal = message.proposal();
    state.proposal = {proposal.term(), proposal.revision(), ReadCopies(proposal.in_sync())};
  }
  return state;
}

v1::ClusterStatus ToProto(const ClusterStatus& status) {
  v1::ClusterStatus message;
  *message.mutable_map() = ToProto(status.map);
  for (const auto& [id, state] : status.nodes) (*message.mutable_nodes())[id] = ToProto(state);
  message.set_store_fault(status.store_fault);
  return message;
}

ClusterStatus FromProto(const v1::ClusterStatus& message) {
  ClusterStatus status{.map = FromProto(message.map()), .store_fault = message.store_fault()};
  for (const auto& [id, state] : message.nodes()) status.nodes[id] = FromProto(state);
  return status;
}

}  // namespace ringcache
