#include "node/engine/dispatch/engine.h"

#include <algorithm>

#include "common/commands/display.h"
#include "node/engine/dispatch/engine_call.h"

namespace ringcache {
namespace {

constexpr size_t kSmallBytes = 4 << 10;

constexpr auto kKeyspaceHandlers = [] {
  std::array<KeyspaceHandler, kCommandCount> handlers{};
#define CONTAINER(...)
#define COMMAND(id, ...) handlers[static_cast<size_t>(CommandId::k##id)] = commands::id;
#include "common/commands/keyspace.def"
#undef COMMAND
  return handlers;
}();

constexpr auto kEngineHandlers = [] {
  std::array<Status (*)(EngineCall&), kCommandCount> handlers{};
#define COMMAND(id, ...) handlers[static_cast<size_t>(CommandId::k##id)] = engine_commands::id;
#include "common/commands/engine.def"
#undef COMMAND
#undef CONTAINER
  return handlers;
}();

}  // namespace

KeyspaceHandler KeyspaceHandlerOf(const Command& command) { return kKeyspaceHandlers[command.index()]; }

Engine::Engine(const Clock& clock, bool standalone, std::function<void()> wake)
    : clock_(clock),
      standalone_(standalone),
      wake_(std::move(wake)),
      observers_(keyspace_, [this](const Request& request, const Caller& caller, Reply& reply) {
        Wait again;
        Dispatch(request, caller, Nesting::kTop, reply, &again);
      }) {}

void Engine::Configure(const Settings& settings) {
  constexpr size_t kMostTrackingBytes = 256 << 20;
  memory_.Configure(settings.maxmemory, settings.maxmemory_policy);
  observers_.notifier.Configure(settings.notify_events);
  observers_.tracker.SetLimits(settings.tracking_max_keys,
                               settings.maxmemory != 0 ? settings.maxmemory / 8 : kMostTrackingBytes);
  scripts_.set_busy_threshold(Millis(settings.busy_threshold_millis));
  sampling_ = settings.slowlog_micros < 0 || settings.slowlog_micros >= 1000;
  slow_ticks_ = MicrosToTicks(settings.slowlog_micros);
}

void Engine::Forget(Origin& origin) {
  pending_waits_.Forget(origin);
  scripts_.Forget(origin);
  observers_.Forget(origin);
}

void Engine::Wake() {
  if (!std::exchange(awake_, true)) wake_();
}

void Engine::AnnounceAll(const Request& request, SlotId slot, std::string_view member) {
  size_t left = slot < kSlotCount || slot == kManySlots ? Prefetcher::kCapacity : 0;
  request.command->keys.ForEach(request.args, [&](std::string_view key, const KeyRun&) {
    if (left == 0) return;
    --left;
    prefetcher_.Add(keyspace_.keys(slot == kManySlots ? KeySlot(key) : slot), key, member);
  });
}

void Engine::Foresee(const Request& request, SlotId slot) {
  if (request.command == nullptr || !request.command->Takes(request.args.size())) return;
  AnnounceAll(request, slot, {});
  prefetcher_.Start();
}

void Engine::BeginBatch() {
  prefetcher_.Run();
  if (scripts_.busy() != Error::kNone) [[unlikely]]
    return;
  keyspace_.set_now(clock_.Now());
  last_ticks_ = Ticks();
}

Engine::Outcome Engine::Execute(const Request& request, const Caller& caller, Reply& reply) {
  if (request.command->Has(kBlocking | kRunsScripts) || scripts_.busy() != Error::kNone)
    return ExecuteUnusual(request, caller, reply);
  Dispatch(request, caller, Nesting::kTop, reply);
  return Outcome::kAnswered;
}

Engine::Outcome Engine::ExecuteUnusual(const Request& request, const Caller& caller, Reply& reply) {
  const Command& command = *request.command;
  if (scripts_.busy() != Error::kNone && !command.Has(kAllowBusy)) {
    reply.Fail(scripts_.busy());
    if (command.id != CommandId::kExec) return Outcome::kAnswered;
    observers_.watches.End(caller.who);
    AbortExec(reply);
    return Outcome::kAnswered;
  }
  if (command.Has(kRunsScripts)) {
    journal_.BeginScript();
    if (scripts_.Start(request, caller, reply)) return Outcome::kAnswered;
    Wake();
    return Outcome::kSuspended;
  }
  if (caller.waited != 0 && AnswerAgain(caller, reply)) return Outcome::kAnswered;
  Wait wait;
  Dispatch(request, caller, Nesting::kTop, reply, &wait);
  if (reply.size() != 0) return Outcome::kAnswered;
  if (pending_waits_.Has(caller.who)) {
    Wake();
    return Outcome::kWaiting;
  }
  if (!wait.words.empty() && !standalone_) {
    const link::Header resolved{.client = caller.who.client, .request = caller.request, .kind = link::Kind::kResolved};
    link::AppendFrame(observers_.outbox.To(*caller.who.origin), resolved,
                      StoredRequest().AssignWords(wait.words).bytes);
  }
  observers_.waiters.Add(request, caller, wait);
  return Outcome::kWaiting;
}

void Engine::Dispatch(const Request& request, const Caller& caller, Nesting nesting, Reply& reply, Wait* wait) {
  const Command& command = *request.command;
  const SlotRange own_slots = command.route == Route::kAllDatabases && standalone_
                                  ? SlotRange{PinnedSlot(0), kSlotCount}
                                  : SlotRange::Of(caller.slot);
  EngineCall call{
      {.args = ArgReader(request.args.subspan(command.name_words)),
       .words = request.args,
       .reply = reply,
       .db = Database(keyspace_, caller.slot, (caller.flags & link::kNoTouch) == 0 && !command.Has(kNoTouch)),
       .slots = caller.slots.empty() ? std::span(&own_slots, 1) : caller.slots,
       .memory = memory_,
       .standalone = standalone_,
       .wait = wait,
       .lines = &observers_.waiters.lines()},
      *this,
      caller,
      request};
  observers_.Attribute(caller.who, &command);
  activity_.Count(request, caller.slot);
  const int weight = nesting != Nesting::kInScript ? StartTiming(request) : 0;
  // A transaction or a script has made room for all its commands.
  Status status;
  if (command.Has(kWrite) && nesting == Nesting::kTop) {
    status = AdmitWrite(request.bytes.size());
    if (command.Has(kDenyOom) && status.ok()) status = memory_.MakeRoom(request.bytes.size());
  }
  bool changed = false;
  if (const KeyspaceHandler handler = kKeyspaceHandlers[command.index()]; handler != nullptr && status.ok())
      [[likely]] {
    keyspace_.BeginCommand();
    status = handler(call);
    changed = keyspace_.EndCommand();
  } else if (status.ok()) {
    status = kEngineHandlers[command.index()](call);
  }
  reply.Finish(status, command.name);
  if (changed && journal_.on()) Record(request, caller, reply.bytes(), wait != nullptr);

  if ((caller.flags & link::kTracked) != 0 && command.Has(kRead) && !command.Has(kRunsScripts) &&
      caller.who.origin != nullptr) {
    command.keys.ForEach(request.args,
                         [&](std::string_view key, const KeyRun&) { observers_.tracker.Remember(key, caller.who); });
  }
  if (nesting == Nesting::kInScript) {
    ++calls_in_scripts_[command.index()];
  } else if (weight != 0 || reply.size() > kSmallBytes) {
    CountTime(request, caller, std::max(weight, 1));
  }
}

// Reading the clock stops the processor from overlapping commands. So of small commands that cannot be slow, only a
// sample is timed. Returns how many calls this one stands for, or 0.
inline int Engine::StartTiming(const Request& request) {
  constexpr int kSampled = 16;
  const Command& command = *request.command;
  const bool quick =
      (command.Has(kFast) || command.id == CommandId::kSet) && request.bytes.size() <= kSmallBytes && sampling_;
  if (quick && untimed_[command.index()]++ % kSampled != 0) return 0;
  last_ticks_ = Ticks();
  return quick ? kSampled : 1;
}

// One that was not timed and had a large reply after all is charged for the few small ones before it too.
void Engine::CountTime(const Request& request, const Caller& caller, int weight) {
  const uint64_t now = Ticks();
  const uint64_t ticks = now - std::exchange(last_ticks_, now);
  ticks_[request.command->index()] += ticks * weight;
  activity_.CountTime(ticks, weight);
  if (ticks < slow_ticks_ || request.command->id == CommandId::kExec || caller.who.origin == nullptr) [[likely]]
    return;
  Buffer words;
  Reply array(words, Protocol::kResp2);
  WriteAbridged(request, array);
  const auto micros = static_cast<uint32_t>(std::min<int64_t>(TicksToMicros(ticks), UINT32_MAX));
  const link::Header header{.client = caller.who.client, .request = micros, .kind = link::Kind::kSlowCommand};
  link::AppendFrame(observers_.outbox.To(*caller.who.origin), header, words.view());
}

void Engine::OnNotice(const ClientKey& client, link::Notice notice) {
  if (notice == link::Notice::kUnwatch) return void(observers_.watches.End(client));
  observers_.waiters.Unblock(client, notice);
  pending_waits_.Unblock(client, notice);
}

bool Engine::Maintain(Micros slice) {
  const UnixMillis now = clock_.Now();
  const Instant end = SteadyNow() + slice;
  if (scripts_.busy() != Error::kNone) {
    while (observers_.waiters.TimeOutOne(now) && SteadyNow() < end) {
    }
    scripts_.Resume();
    awake_ = true;
  } else {
    keyspace_.set_now(now);
    peak_memory_ = std::max(peak_memory_, memory_.used());
    do {
      awake_ = observers_.waiters.TimeOutOne(now);
      awake_ |= expirer_.ExpireSome();
      awake_ |= observers_.tracker.ShrinkSome();
      awake_ |= memory_.RelieveSome();
    } while (awake_ && SteadyNow() < end);
    last_ticks_ = Ticks();
  }
  FollowUp();
  return awake_;
}

Millis Engine::TimeToNextUpkeep() const {
  const UnixMillis deadline =
      std::min(observers_.waiters.first_deadline().value_or(INT64_MAX), pending_waits_.first_deadline());
  return std::clamp(Millis(deadline - clock_.Now() + 1), Millis(1), kUpkeepPeriod);
}

}  // namespace ringcache
