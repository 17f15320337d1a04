#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tests/simulation/checker/serializability.h"
#include "tests/simulation/workload/cross_shard/workloads.h"
#include "tests/simulation/workload/keys.h"
#include "tests/simulation/workload/list_workload.h"

namespace ringcache::simulation {
namespace {

// In half of the runs the keys hold strings of values of one width, which serve as lists and which MGET can read.
class TransactionWorkload final : public ListWorkload {
 public:
  TransactionWorkload() : ListWorkload(CheckStrictSerializability) { keys_ = NewKeys("t", OneOf({2, 4, 8})); }

  size_t clients() const override { return 4; }
  size_t readers() const override { return 1; }

  void RunOnce(Client& client) override {
    const uint64_t write_percent = client.role() == Client::Role::kReader ? 0 : OneOf({0, 60, 60, 100});
    if (write_percent != 0 && Percent(15)) return RunWatching(client);
    std::vector<std::vector<Step>> operations(OneOf({1, 1, 1, 2, 4}));
    std::vector<std::vector<Words>> requests;
    for (std::vector<Step>& steps : operations) {
      steps = ChooseSteps(OneOf({1, 2, 2, 3, 4}), write_percent);
      requests.push_back(RequestFor(steps));
    }
    const std::vector<Response> responses = client.Pipeline(requests);
    for (size_t i = 0; i < operations.size(); ++i) RecordAsLists(std::move(operations[i]), responses[i]);
  }

 private:
  static constexpr size_t kWidth = 6;

  // If EXEC runs, the watched key has not changed since it was read. So the read counts as the transaction's first
  // step.
  void RunWatching(Client& client) {
    const Step read{Step::Kind::kReadLast, AnyOf(keys_)};
    const std::optional<Value> seen = client.WatchAndRead({read.key}, CommandFor(read));
    if (!seen) return;
    std::vector<Step> steps = {ChooseSteps(1, 100).front(), ChooseSteps(1, 50).front()};
    Response response = client.Pipeline({RequestFor(steps)}).front();
    if (response.value.null) response.attempt.outcome = Outcome::kRefused;
    steps.insert(steps.begin(), read);
    response.value.items.insert(response.value.items.begin(), *seen);
    RecordAsLists(std::move(steps), response);
  }

  std::vector<Step> ChooseSteps(size_t count, uint64_t write_percent) {
    std::vector<Step> steps;
    while (steps.size() < count) {
      Step& step = steps.emplace_back(Step{Step::Kind::kReadLast, AnyOf(keys_)});
      if (!Percent(write_percent)) continue;
      step.kind = Step::Kind::kAppend;
      step.value = uses_strings_ ? fmt::format("{:0{}}", ++values_, kWidth) : NewValue();
    }
    return steps;
  }

  std::vector<Words> RequestFor(const std::vector<Step>& steps) const {
    std::vector<Words> commands;
    Words mget = {"MGET"};
    for (const Step& step : steps) {
      commands.push_back(CommandFor(step));
      if (step.kind == Step::Kind::kReadLast) mget.push_back(step.key);
    }
    const bool only_reads = mget.size() > steps.size();
    if (uses_strings_ && only_reads && steps.size() > 1 && Percent(80)) return {mget};
    return commands;
  }

  Words CommandFor(const Step& step) const {
    if (step.kind == Step::Kind::kReadLast)
      return uses_strings_ ? Words{"GET", step.key} : Words{"LINDEX", step.key, "-1"};
    const std::string name = uses_strings_ ? "APPEND" : "RPUSH";
    if (Percent(95)) return {name, step.key, step.value};
    return {"EVAL", fmt::format("return redis.call('{}', KEYS[1], ARGV[1])", name), "1", step.key, step.value};
  }

  // Turns the replies about strings into those that lists would have given.
  void RecordAsLists(std::vector<Step> steps, Response response) {
    for (size_t i = 0; uses_strings_ && response.attempt.done() && i < steps.size(); ++i) {
      Value& reply = steps.size() > 1 ? response.value.items.at(i) : response.value;
      if (reply.error) continue;
      if (steps[i].kind == Step::Kind::kAppend) {
        reply.text = std::to_string(std::stoull(reply.text) / kWidth);
      } else {
        reply.text.erase(0, reply.text.size() - std::min(reply.text.size(), kWidth));
      }
    }
    Record(std::move(steps), response);
  }

  std::vector<std::string> ReadList(Client& client, const std::string& key) override {
    if (!uses_strings_) return ListWorkload::ReadList(client, key);
    const std::string text = client.Insist({"GET", key}).text;
    std::vector<std::string> values;
    for (size_t at = 0; at < text.size(); at += kWidth) values.push_back(text.substr(at, kWidth));
    return values;
  }

  std::vector<Violation> Check(Client& client, const ExcusedLosses& losses, Counts& counts) override {
    std::vector<Violation> found = ListWorkload::Check(client, losses, counts);
    if (IsAtomicityExcused(losses, counts))
      std::erase_if(found, [](const Violation& violation) { return violation.kind == kTorn; });
    return found;
  }

  bool uses_strings_ = Percent(50);
  uint64_t values_ = 0;
};

}  // namespace

std::unique_ptr<Workload> MakeTransactionWorkload() { return std::make_unique<TransactionWorkload>(); }

}  // namespace ringcache::simulation
