#include "common/net/reactor.h"

#include <algorithm>

#include "common/net/asio_reactor.h"

namespace ringcache {

std::unique_ptr<Reactor> (*Reactor::make)() = MakeAsioReactor;

void Reactor::BeginTurn() {
  turn_began_.store(SteadyNow(), std::memory_order_relaxed);
  Post([this] { EndTurn(); });
}

void Reactor::EndTurn() {
  running_.swap(last_tasks_);
  for (const auto& task : running_) task();
  running_.clear();
  if (before_writes) before_writes();
  writing_.swap(writers_);
  for (const auto& writer : writing_) writer->Write();
  writing_.clear();
  longest_turn = std::max(longest_turn, std::chrono::duration_cast<Micros>(SteadyNow() - turn_began()));
  turn_began_.store({}, std::memory_order_relaxed);
  if (!writers_.empty() || !last_tasks_.empty()) BeginTurn();
}

void Reactor::DropQueuedWork() {
  writing_.clear();
  writers_.clear();
  running_.clear();
  last_tasks_.clear();
}

}  // namespace ringcache
