#include "tests/fuzz/bare_engine.h"

#include "node/engine/inspection/value_digest.h"
#include "node/journal/snapshot.h"
#include "tests/fuzz/targets.h"

namespace ringcache::fuzz {
namespace {

// Never destroyed, since the heap may go first.
auto& KeptEngines() {
  static auto* const engines = new std::array<std::unique_ptr<BareEngine>, 2>;
  return *engines;
}

}  // namespace

SettingTexts TightLimits() { return {{"maxmemory", "16777216"}, {"busy-reply-threshold", "50"}}; }

void Restrain(Engine& engine) {
  Settings settings;
  settings.Apply(TightLimits());
  engine.Configure(settings);
}

bool Settle(EngineRunner& runner) {
  Timer watchdog(runner.loop());
  watchdog.After(Millis(200), [&] { runner.loop().Stop(); });
  runner.loop().RunReady();
  return !runner.engine().busy();
}

BareEngine::BareEngine() {
  Restrain(engine());
  origin_ = engine().Add(*this);
}

BareEngine& BareEngine::Take(size_t number) {
  auto& kept = KeptEngines()[number];
  if (!kept) kept = std::make_unique<BareEngine>();
  return *kept;
}

void BareEngine::EmptyAll() {
  for (auto& kept : KeptEngines()) {
    if (kept) {
      if (kept->engine().busy()) {
        kept.reset();
      } else {
        kept->Empty();
      }
    }
  }
  if (heap::Used() != 0) KeptEngines() = {};
}

void BareEngine::Empty() {
  engine().Remove(origin_);
  origin_ = engine().Add(*this);
  Run({"function", "flush"});
  Run({"script", "flush"});
  engine().journal().CloseRecord(false);
  engine().journal().set_on(false);
  Keyspace& keyspace = engine().keyspace();
  for (SlotId slot = PinnedSlot(0); slot < kSlotCount; ++slot) {
    for (const SlotId table : {slot, LeasesOf(slot), InternalKeysOf(slot)}) {
      keyspace.FlushTable(table);
      keyspace.reaper().Dispose(std::move(keyspace.keys(table)));
    }
  }
  while (!keyspace.reaper().empty()) keyspace.reaper().FreeSome();
  clock_.micros = FakeClock().micros;
  keyspace.set_now(clock_.Now());
  clients_ = 0;
}

// Each is from a new client, since the one before may be waiting.
std::string BareEngine::Run(const Request& request) {
  if (!Engine::Runs(request) || !request.command->Takes(request.args.size())) return {};
  const Caller caller{
      .who = {origin_, ++clients_}, .slot = PinnedSlot(0), .flags = static_cast<uint8_t>(clients_ % 2 * link::kResp3)};
  Buffer bytes;
  Reply reply(bytes, caller.protocol());
  clock_.micros += 1000;
  engine().Prefetch(request, caller.slot);
  engine().BeginBatch();
  engine().Execute(request, caller, reply);
  engine().FollowUp();
  return std::string(bytes.view());
}

std::string BareEngine::Run(const std::vector<std::string>& words) { return Run(StoredRequest().AssignWords(words)); }

bool BareEngine::Crowded() { return heap::Used() > 1 << 20; }

uint64_t BareEngine::Digest() {
  Keyspace& keyspace = engine().keyspace();
  uint64_t sum = 0;
  for (SlotId slot = PinnedSlot(0); slot < kSlotCount; ++slot) {
    keyspace.keys(slot).ForEach([&](Entry* entry) {
      ValueDigest value(*entry);
      for (Cell cell(keyspace, slot, entry->key(), HashKey(entry->key()), entry); value.Step(cell);) {
      }
      sum += value.sum() * (2 * slot + 1);
    });
  }
  return sum;
}

void BareEngine::CheckSnapshot(std::string_view input) {
  if (input.size() % 4 != 0) return;
  SlotSet slots;
  for (SlotId slot = PinnedSlot(0); slot < kSlotCount; ++slot) slots.set(slot);
  Buffer effects;
  {
    Snapshot snapshot(engine().keyspace(), slots, [] {});
    while (snapshot.Step()) {
    }
    effects = std::move(snapshot.output());
  }
  const uint64_t digest = Digest();
  Empty();
  engine().Replay(effects.view());
  Check(Digest() == digest, "a snapshot makes the same keys");
}

}  // namespace ringcache::fuzz
