// Between the plain values of common/cluster and their protobuf messages. FromProto throws on a message that is
// malformed or of a newer format.
#pragma once

#include "common/cluster/cluster_status.h"
#include "proto/control.pb.h"

namespace ringcache {

v1::Member ToProto(const Member& member);
v1::ClusterMap ToProto(const ClusterMap& map);
v1::NodeState ToProto(const NodeState& state);
v1::ClusterStatus ToProto(const ClusterStatus& status);

Member FromProto(const v1::Member& message);
ClusterMap FromProto(const v1::ClusterMap& message);
NodeState FromProto(const v1::NodeState& message);
ClusterStatus FromProto(const v1::ClusterStatus& message);

void WriteCopies(const std::vector<Copy>& copies, google::protobuf::RepeatedPtrField<v1::Copy>& messages);
std::vector<Copy> ReadCopies(const google::protobuf::RepeatedPtrField<v1::Copy>& messages);

}  // namespace ringcache
