#include "common/session/client_memory.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/base/process.h"
#include "common/session/front_end.h"

namespace ringcache {
namespace {

constexpr Millis kPressureTick{100};

// A client is stuck if it moves fewer bytes than this in the time that is given below.
constexpr int64_t kLeastProgress = 16 << 10;
constexpr Millis kTimeToRead{1000};
constexpr Millis kTimeToSend{2000};

// Clients can deadlock, each waiting for node memory that another uses. After this long without any progress, one of
// them may exceed the budget.
constexpr Millis kDeadlockTime{3000};

}  // namespace

size_t DefaultClientMemory() {
  static const size_t bytes = ContainerMemoryLimit().value_or(size_t{1} << 30) / 4;
  return bytes;
}

void ClientMemory::set_limit(size_t limit) {
  budget_.set_limit(limit);
  long_pipeline_input_ = std::clamp<size_t>(limit, 16 << 20, 96 << 20);
}

void ClientMemory::Wait(const Session& session, size_t needed) {
  const auto [need, added] = needs_.try_emplace(session.handle(), needed);
  need->second = std::min(need->second, needed);
  if (added) waiting_.push_back(session.handle());
  BeginPressure();
}

bool ClientMemory::Waits(const Session& session) const { return !needs_.empty() && needs_.contains(session.handle()); }

void ClientMemory::Forget(const Session& session) {
  if (needs_.erase(session.handle()) != 0) std::erase(waiting_, session.handle());
  progress_.erase(session.handle());
}

void ClientMemory::BeginPressure() {
  if (std::exchange(under_pressure_, true)) return;
  last_progress_ = SteadyNow();
  timer_.After(kPressureTick, [this] { Tick(); });
}

void ClientMemory::OnRecountUnderPressure(bool freed) {
  BeginPressure();
  if (budget_.crowded()) SetCrowded(true);
  if ((!freed && !budget_.full()) || std::exchange(resume_due_, true)) return;
  front_end_.loop().AtEndOfTurn([this] {
    CloseLaggingSubscribers();
    ResumeWaiting();
    resume_due_ = false;
  });
}

void ClientMemory::SetCrowded(bool crowded) {
  const size_t high_water = crowded ? BufferBudget::kSmall : kOutputHighWater;
  if (std::exchange(output_high_water_, high_water) != high_water) front_end_.backend().OnCrowded(crowded);
}

bool ClientMemory::HasRoom(const Session& session, size_t needed) const {
  const size_t room = budget_.Room(&session.account());
  return session.closed() || (needed != 0 ? room >= needed : room == SIZE_MAX || !budget_.full());
}

void ClientMemory::ResumeWaiting() {
  front_end_.backend().OnMemoryFreed();
  std::vector<uint32_t> still_waiting;
  for (const uint32_t handle : std::exchange(waiting_, {})) {
    Session& session = *front_end_.session(handle);
    if (!HasRoom(session, needs_.at(handle))) {
      still_waiting.push_back(handle);
      continue;
    }
    needs_.erase(handle);
    if (!session.stream().write_blocked()) progress_.erase(handle);  // it waits for the server, so it is not stuck
    last_progress_ = SteadyNow();
    front_end_.backend().OnOutputTaken(session);
    session.Advance();
  }
  waiting_.insert(waiting_.begin(), still_waiting.begin(), still_waiting.end());
}

void ClientMemory::CloseLaggingSubscribers() {
  const auto over = [&] { return budget_.full() && pushes_.bytes() > budget_.limit() / 4; };
  if (!over()) return;
  std::vector<Session*> lagging;
  front_end_.ForEachSession([&](Session& session) {
    if (!session.output().pushes().empty() && session.stream().write_blocked()) lagging.push_back(&session);
  });
  std::ranges::sort(lagging, std::greater(), [](Session* session) { return session->output().unsent(); });
  // A single message may be of any size, as a single reply may.
  for (Session* session : lagging) {
    if (over() && session->output().pushes().CountBlocks() > 1) Evict(*session, "it is behind with its messages");
  }
}

void ClientMemory::Tick() {
  const Instant now = SteadyNow();
  const auto ranked = budget_.Ranked();
  std::vector<Session*> stuck;
  for (const uint32_t handle : ranked) {
    if (Session* const session = front_end_.session(handle); IsStuck(*session, now)) stuck.push_back(session);
  }
  ResumeWaiting();
  for (Session* session : stuck) {
    if (waiting_.empty() && !budget_.crowded()) break;
    Evict(*session,
          session->stream().write_blocked() ? "it reads no replies" : "it has stopped in the middle of a request");
    ResumeWaiting();
  }
  if (!waiting_.empty() && now - last_progress_ >= kDeadlockTime) {
    budget_.set_exempt(&front_end_.session(waiting_.front())->account());
    ResumeWaiting();
  }
  if (!waiting_.empty() || budget_.crowded()) return timer_.After(kPressureTick, [this] { Tick(); });
  under_pressure_ = false;
  budget_.set_exempt(nullptr);
  SetCrowded(false);
}

bool ClientMemory::IsStuck(Session& session, Instant now) {
  if (session.closed()) return false;
  const int64_t bytes = session.stream().CountTransferred();
  Progress& progress = progress_.try_emplace(session.handle(), Progress{bytes, now}).first->second;
  if (bytes >= progress.bytes + kLeastProgress) {
    progress = {bytes, now};
    last_progress_ = now;
  }
  if (session.stream().write_blocked()) return now - progress.at >= kTimeToRead;
  const bool waits_for_us =
      Waits(session) || session.stalled() || !session.replies().empty() || !session.stream().output().empty();
  if (waits_for_us) progress.at = now;
  return now - progress.at >= kTimeToSend;
}

void ClientMemory::Watch(Session& session) {
  if (session.account().bytes() >= BufferBudget::kLeastRanked) IsStuck(session, SteadyNow());
}

void ClientMemory::Evict(Session& session, std::string_view reason) {
  if (session.options.no_evict || session.closed()) return;
  log::Warning("closed the connection from {}: {}, and other clients need its {} bytes of client-memory",
               session.stream().remote().ToString(), reason,
               session.account().bytes() + session.output().pushes().bytes());
  ++front_end_.counters().evicted_clients;
  last_progress_ = SteadyNow();
  session.Close();
}

}  // namespace ringcache
