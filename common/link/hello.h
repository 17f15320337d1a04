// The handshake of a link. It names the exact process that the router means to reach, so that a link never lands on
// another cluster's node, or on a node that has restarted and lost its keys, at the same address.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ringcache::link {

inline constexpr uint32_t kVersion = 2;

struct Hello {
  uint32_t version = kVersion;
  std::string cluster_id;
  uint64_t incarnation = 0;  // the node's
  uint64_t origin = 0;       // names the router's event loop, the same to every node
  uint64_t attempt = 0;      // rises with each link from that origin; a new link ends the older ones
  std::string router = "-";  // the id of the origin's router
  uint32_t loops = 1;        // how many origins that router has

  std::string Encode() const;

  // A Hello of another version has only its version set.
  static std::optional<Hello> Decode(std::string_view body);

  bool operator==(const Hello&) const = default;
};

}  // namespace ringcache::link
