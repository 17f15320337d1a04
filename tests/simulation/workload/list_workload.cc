#include "tests/simulation/workload/list_workload.h"

#include <fmt/core.h>

#include <utility>

#include "tests/simulation/workload/keys.h"

namespace ringcache::simulation {

std::string ListWorkload::NewValue() {
  static uint64_t values = 0;
  return fmt::format("v{}", ++values) + std::string(Percent(2) ? Below(3000) : 0, '.');
}

void ListWorkload::Record(std::vector<Step> steps, const Response& response) {
  if (!response.attempt.done()) return history_.push_back({response.attempt, std::move(steps)});
  std::vector<Step> executed;
  for (size_t i = 0; i < steps.size(); ++i) {
    const Value& reply = steps.size() > 1 ? response.value.items.at(i) : response.value;
    if (reply.error) {
      history_.push_back({response.attempt, {std::move(steps[i])}});
      history_.back().attempt.outcome = Outcome::kRefused;
      continue;
    }
    Step& step = executed.emplace_back(std::move(steps[i]));
    if (step.kind == Step::Kind::kAppend) {
      step.length = std::stoull(reply.text);
    } else {
      step.value = reply.items.empty() ? reply.text : reply.items.back().text;
    }
  }
  history_.push_back({response.attempt, std::move(executed)});
}

std::vector<std::string> ListWorkload::ReadList(Client& client, const std::string& key) {
  std::vector<std::string> list;
  for (Value& item : client.Insist({"LRANGE", key, "0", "-1"}).items) list.push_back(std::move(item.text));
  return list;
}

std::vector<Violation> ListWorkload::Check(Client& client, const ExcusedLosses& losses, Counts& counts) {
  Lists lists;
  for (const std::string& key : keys_) {
    if (!IsExcused(client, losses, key, counts)) lists[key] = ReadList(client, key);
  }
  constexpr const char* kOutcomes[] = {"operations done", "operations refused", "operations unknown"};
  for (const Operation& operation : history_) ++counts[kOutcomes[static_cast<size_t>(operation.attempt.outcome)]];
  std::vector<Violation> found = checker_(history_, lists);
  counts["dirty reads excused"] += std::erase_if(found, [&](const Violation& violation) {
    return violation.kind == kDirty && losses.CoversDirtyReads(SlotOf(client, violation.key));
  });
  return found;
}

}  // namespace ringcache::simulation
