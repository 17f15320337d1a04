#include "tests/simulation/workload/cross_shard/invariant_workload.h"

#include <fmt/core.h>

#include <algorithm>

namespace ringcache::simulation {
namespace {

Words SortedStrings(const Value& value) {
  Words strings;
  if (!value.text.empty()) strings.push_back(value.text);
  for (const Value& item : value.items) strings = Concatenate({strings, SortedStrings(item)});
  std::ranges::sort(strings);
  return strings;
}

}  // namespace

void InvariantWorkload::RunOnce(Client& client) {
  if (client.role() == Client::Role::kReader || Percent(40)) {
    Read(client);
  } else {
    Write(client);
  }
}

bool InvariantWorkload::Read(Client& client) {
  const std::vector<Words> request = ChooseRead();
  const Response response = client.Pipeline({request}).front();
  if (!response.attempt.done()) return false;
  ++reads_;
  if (!Holds(SortedStrings(response.value))) Report(request.front().front(), response);
  return true;
}

void InvariantWorkload::Report(const std::string& command, const Response& response) {
  std::string detail = fmt::format("{} of {} and others gave connection {} at {:.6f}:", command, keys_.front(),
                                   response.attempt.connection, response.attempt.ended / 1.0s);
  for (const std::string& text : SortedStrings(response.value)) detail += " " + text;
  found_.push_back({kind_, detail});
}

std::vector<Words> InvariantWorkload::ForEachKey(const std::string& name, const Words& arguments) const {
  std::vector<Words> commands;
  commands.reserve(keys_.size());
  for (const std::string& key : keys_) commands.push_back(Concatenate({{name, key}, arguments}));
  return commands;
}

std::vector<Violation> InvariantWorkload::Check(Client& client, const ExcusedLosses& losses, Counts& counts) {
  if (IsAtomicityExcused(losses, counts)) return {};
  while (!Read(client)) Sleep(100ms);
  counts["reads of an invariant"] += reads_;
  return found_;
}

}  // namespace ringcache::simulation
