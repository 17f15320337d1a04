// What arrives at a node's link port: as the first bytes, and after a router's handshake.
#include "node/server/link_server.h"
#include "tests/fuzz/bare_engine.h"
#include "tests/fuzz/targets.h"

namespace ringcache::fuzz {

void Link(std::string_view input) {
  link::Hello::Decode(input);
  TransferHello::Decode(input);
  Stats().AddWritten(input);

  ShardClock clock;
  EventLoop loop;
  EngineRunner runner(loop, clock, false);
  Restrain(runner.engine());
  ShardRole role(runner.pipeline(), clock, {"node"}, [] {});
  runner.engine().Serve(SlotSet().set().reset(1));
  LinkServer server(runner, role, [] {});
  ClusterMap map;
  map.cluster_id = "cluster";
  server.Follow(map, {});

  Buffer hello;
  link::AppendFrame(hello, {.kind = link::Kind::kHello}, link::Hello{.cluster_id = "cluster", .attempt = 1}.Encode());
  for (const bool greets : {true, false}) {
    const auto stream = std::make_shared<MemoryStream>(loop);
    server.Accept(OwnedStream(stream));
    if (greets) stream->Receive(hello.view());
    Check(!greets || !server.empty(), "the router is admitted");
    for (const std::string_view half : {input.substr(0, input.size() / 2), input.substr(input.size() / 2)}) {
      stream->Receive(half);
      if (!Settle(runner)) return;
    }
    const std::string written = stream->TakeWritten();
    std::string_view rest = written;
    while (const link::Frame frame{rest}) rest.remove_prefix(frame.size());
    Check(rest.empty(), "a node writes whole frames");
  }
}

}  // namespace ringcache::fuzz
