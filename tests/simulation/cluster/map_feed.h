// The latest map that a process has, and the calls that stream it to others.
#pragma once

#include <functional>
#include <utility>

#include "common/cluster/cluster_map.h"
#include "tests/simulation/cluster/call.h"

namespace ringcache::simulation {

class MapFeed {
 public:
  const MapPointer& latest() const { return latest_; }

  void Publish(MapPointer map) {
    latest_ = std::move(map);
    changed_.NotifyAll();
  }

  // Sends the latest map whenever it changes. It repeats it each second, in place of gRPC's keepalive.
  void Serve(Responder<MapPointer>& out) {
    while (!out.cancelled()) {
      const MapPointer sent = latest_;
      out.Write(sent);
      changed_.WaitFor(1s, [&] { return latest_ != sent; });
    }
  }

  // The client's side: reads such a call until it finishes or falls silent.
  static void Read(Call<MapPointer>& call, const std::function<void(const MapPointer&)>& take) {
    while (const auto map = call.Read(4s)) take(*map);
  }

 private:
  MapPointer latest_;
  Condition changed_;
};

}  // namespace ringcache::simulation
