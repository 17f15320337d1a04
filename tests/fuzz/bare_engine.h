// A standalone engine with no event loop, on a clock that stands still between commands.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "node/server/engine_runner.h"
#include "tests/unit/support/fakes.h"

namespace ringcache::fuzz {

// Limits under which no input takes long.
SettingTexts TightLimits();
void Restrain(Engine& engine);

// Runs what is ready. Returns false if a script may never end.
bool Settle(EngineRunner& runner);

class BareEngine final : private Origin {
 public:
  BareEngine();
  ~BareEngine() override { engine().Remove(origin_); }

  // One of two that have no keys. They outlast an input, since making one takes far longer than most inputs do.
  static BareEngine& Take(size_t number = 0);

  // After each input. Any block of the heap that is in use afterwards has leaked.
  static void EmptyAll();

  Engine& engine() { return runner_.engine(); }

  // Returns the reply, or nothing if it has to wait or is not for an engine.
  std::string Run(const Request& request);
  std::string Run(const std::vector<std::string>& words);

  // Too much to read it all after each input.
  static bool Crowded();

  // Of every key in the 16 databases.
  uint64_t Digest();

  // Puts a snapshot of those keys in their place. That is slow, so it does so only for a quarter of all inputs.
  void CheckSnapshot(std::string_view input);

 private:
  void Empty();

  void DeliverReply(uint32_t /*client*/, uint32_t /*ticket*/, std::string_view /*reply*/) override {}
  void DeliverEvents(std::string_view /*frames*/) override {}

  FakeClock clock_;
  EventLoop loop_;
  EngineRunner runner_{loop_, clock_, true};
  OriginId origin_ = OriginId::kNone;
  uint32_t clients_ = 0;
};

}  // namespace ringcache::fuzz
