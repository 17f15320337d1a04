#include "tests/simulation/workload/workload.h"

#include <map>
#include <utility>

#include "common/base/digest.h"
#include "tests/simulation/checker/checker.h"

namespace ringcache::simulation {
namespace {

using Pipelined = std::vector<std::vector<Words>>;

// It differs from run to run, and so do the slots.
std::string NewTag() { return fmt::format("{{{}}}", RandomHex(4)); }

// Now and then a value is long enough to fill a window or to change how its list is stored.
std::string NewValue() {
  static uint64_t values = 0;
  return fmt::format("v{}", ++values) + std::string(Percent(2) ? Below(3000) : 0, '.');
}

SlotId SlotOf(const Client& client, const std::string& key) {
  return client.database() == 0 ? KeySlot(key) : PinnedSlot(client.database());
}

bool IsExcused(const Client& client, const ExcusedLosses& losses, const std::string& key, Counts& counts) {
  const bool excused = losses.Covers(SlotOf(client, key));
  ++counts[excused ? "keys excused" : "keys checked"];
  return excused;
}

// A workload on lists, whose history is checked against their final contents.
class ListWorkload : public Workload {
 protected:
  using Checker = std::vector<Violation> (*)(const History&, const Lists&);

  explicit ListWorkload(Checker checker) : checker_(checker) {}

  // The reply to a transaction is an array with one item for each step. As in Redis, a step that is refused does not
  // undo the others.
  void Record(std::vector<Step> steps, const Response& response) {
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

  std::vector<std::string> keys_;

 private:
  std::vector<Violation> Check(Client& client, const ExcusedLosses& losses, Counts& counts) override {
    Lists lists;
    for (const std::string& key : keys_) {
      if (IsExcused(client, losses, key, counts)) continue;
      std::vector<std::string>& list = lists[key];
      for (Value& item : client.Insist({"LRANGE", key, "0", "-1"}).items) list.push_back(std::move(item.text));
    }
    constexpr const char* kOutcomes[] = {"operations done", "operations refused", "operations unknown"};
    for (const Operation& operation : history_) ++counts[kOutcomes[static_cast<size_t>(operation.attempt.outcome)]];
    std::vector<Violation> found = checker_(history_, lists);
    counts["dirty reads excused"] += std::erase_if(found, [&](const Violation& violation) {
      return violation.kind == kDirty && losses.CoversDirtyReads(SlotOf(client, violation.key));
    });
    return found;
  }

  Checker checker_;
  History history_;
};

// Pipelines of appends and of reads of the last value: alone, from a script, or in a transaction on one slot.
class AppendWorkload final : public ListWorkload {
 public:
  AppendWorkload() : ListWorkload(CheckAppends), tags_(OneOf({2, 6, 12})) {
    for (std::string& tag : tags_) {
      tag = NewTag();
      keys_.insert(keys_.end(), {tag + "a", tag + "b"});
    }
  }

  size_t clients() const override { return 6; }
  size_t readers() const override { return 2; }

  void RunOnce(Client& client) override {
    const uint64_t write_percent = client.role() == Client::Role::kReader ? 0 : OneOf({0, 60, 60});
    std::vector<std::vector<Step>> operations(OneOf({1, 1, 1, 2, 8}));
    Pipelined requests;
    for (std::vector<Step>& steps : operations) {
      const std::string& tag = AnyOf(tags_);
      std::vector<Words>& commands = requests.emplace_back();
      for (size_t count = OneOf({1, 1, 1, 1, 3}); count != 0; --count) {
        const std::string key = tag + OneOf({"a", "b"});
        const bool appends = Percent(write_percent);
        steps.push_back({appends ? Step::Kind::kAppend : Step::Kind::kReadLast, key, appends ? NewValue() : ""});
        commands.push_back(CommandFor(steps.back(), steps.size() == 1 && count == 1));
      }
    }
    const std::vector<Response> responses = client.Pipeline(requests);
    for (size_t i = 0; i < operations.size(); ++i) Record(std::move(operations[i]), responses[i]);
  }

 private:
  // NOSCRIPT would fail only its own step of a transaction, so EVALSHA is always sent alone.
  static Words CommandFor(const Step& step, bool alone) {
    if (step.kind == Step::Kind::kReadLast) return {"LINDEX", step.key, "-1"};
    if (Percent(90)) return {"RPUSH", step.key, step.value};
    const std::string script = "return redis.call('RPUSH', KEYS[1], ARGV[1])";
    if (Percent(50) || !alone) return {"EVAL", script, "1", step.key, step.value};
    return {"EVALSHA", Sha1Hex(script), "1", step.key, step.value};
  }

  std::vector<std::string> tags_;
};

// Producers and consumers of job queues. Most pops block, and many wait through a failover or a move.
class QueueWorkload final : public ListWorkload {
 public:
  QueueWorkload() : ListWorkload(CheckQueues) { keys_ = {NewTag() + "queue", NewTag() + "queue"}; }

  size_t clients() const override { return 4; }

  void RunOnce(Client& client) override {
    const std::string& key = AnyOf(keys_);
    if (Percent(50)) {
      const std::string value = NewValue();
      Record({{Step::Kind::kAppend, key, value}}, client.Send({"RPUSH", key, value}));
    } else {
      const Words pop = Percent(20) ? Words{"LPOP", key} : Words{"BLPOP", key, OneOf({"0.01", "0.1", "0.5", "3"})};
      Record({{Step::Kind::kPop, key}}, client.Send(pop));
    }
  }
};

// Locks that are never released, and only expire.
class LockWorkload final : public Workload {
 public:
  LockWorkload() : grants_{{NewTag() + "lock", {}}, {NewTag() + "lock", {}}} {}

  size_t clients() const override { return 1; }
  bool expires_keys() const override { return true; }

  void RunOnce(Client& client) override {
    auto& [key, grants] = AnyOf(grants_);
    const Response response = client.Send({"SET", key, "held", "NX", "PX", std::to_string(kLifetime / 1ms)});
    if (response.attempt.done() && !response.value.null) grants.push_back(response.attempt);
  }

  std::vector<Violation> Check(Client& client, const ExcusedLosses& losses, Counts& counts) override {
    // A node ignores a difference of 25 ms between its clock and its predecessor's, and that can happen several times.
    constexpr Duration kTolerance = 100ms;
    std::vector<Violation> found;
    for (const auto& [key, grants] : grants_) {
      if (IsExcused(client, losses, key, counts)) continue;
      counts["locks granted"] += grants.size();
      std::map<size_t, std::vector<Attempt>> by_resumption;
      for (const Attempt& grant : grants) {
        const size_t resumptions = losses.ResumptionsBefore(grant.began);
        if (resumptions == losses.ResumptionsBefore(grant.ended)) by_resumption[resumptions].push_back(grant);
      }
      for (const auto& [resumptions, comparable] : by_resumption) {
        for (const Violation& violation : CheckLock(comparable, kLifetime - kTolerance))
          found.push_back({violation.kind, key + ": " + violation.detail});
      }
    }
    return found;
  }

 private:
  static constexpr Duration kLifetime = 1s;

  std::map<std::string, std::vector<Attempt>> grants_;
};

// Writes of every type, with expiry and large values. It keeps no history: the comparison of the copies at
// the end of the run is its check.
class MixedWorkload final : public Workload {
 public:
  size_t clients() const override { return 1; }
  bool expires_keys() const override { return true; }

  void RunOnce(Client& client) override {
    const std::string number = std::to_string(Below(20));
    const std::string member = RandomHex(2);
    const std::vector<Words> commands = {
        {"SET", "string" + number, std::string(Percent(10) ? Below(40'000) : 10, 's')},
        {"GET", "string" + number},
        {"MSET", "string1", member, "string2", member, "string" + number, member},
        {"MGET", "string1", "string2", "string" + number},
        {"INCRBYFLOAT", "counter" + number, "0.1"},
        {"HSET", "hash" + number, member, number},
        {"SADD", "set" + number, member, number},
        {"SPOP", "set" + number},
        {"ZADD", "zset" + number, number, member},
        {"XADD", "stream" + number, "MAXLEN", "5", "*", "field", member},
        {"PEXPIRE", OneOf({"string", "hash", "set", "zset"}) + number, std::to_string(Below(2000))},
        {"DEL", "hash" + number, "set" + number},
    };
    client.Pipeline({{AnyOf(commands)}, {AnyOf(commands)}});
    if (Percent(2)) client.Disconnect();
  }

  std::vector<Violation> Check(Client& /*client*/, const ExcusedLosses& /*losses*/, Counts& /*counts*/) override {
    return {};
  }
};

// Values that travel in pieces, for clients that may read slowly. A value is one letter repeated, and the letter gives
// its size, so a reply that is cut short or mixed with another shows.
class LargeValueWorkload final : public Workload {
 public:
  size_t clients() const override { return 2; }

  void RunOnce(Client& client) override {
    const auto letter = static_cast<char>('a' + Below(26));
    client.set_read_delay(Percent(50) ? Duration() : UpTo(20ms));
    for (const Response& response :
         client.Pipeline({{{"GET", key_}}, {{"SET", key_, ValueOf(letter)}}, {{"GET", key_}}})) {
      const std::string& text = response.value.text;
      if (!response.attempt.done() || response.value.null || text == "OK") continue;
      ++values_read_;
      if (text.empty() || text != ValueOf(text.front()))
        found_.push_back({kTorn, fmt::format("connection {} read a damaged value", response.attempt.connection)});
    }
    Sleep(UpTo(4s));
  }

  std::vector<Violation> Check(Client& /*client*/, const ExcusedLosses& /*losses*/, Counts& counts) override {
    counts["large values read"] += values_read_;
    return found_;
  }

 private:
  static std::string ValueOf(char letter) {
    std::string value(260'000 + 500 * static_cast<unsigned char>(letter), letter);
    return value;
  }

  std::string key_ = NewTag() + "large";
  uint64_t values_read_ = 0;
  std::vector<Violation> found_;
};

}  // namespace

std::vector<std::unique_ptr<Workload>> MakeWorkloads() {
  std::vector<std::unique_ptr<Workload>> workloads;
  workloads.push_back(std::make_unique<AppendWorkload>());
  workloads.push_back(std::make_unique<QueueWorkload>());
  workloads.push_back(std::make_unique<LockWorkload>());
  workloads.push_back(std::make_unique<MixedWorkload>());
  // Through the smallest window, large values would take most of a run's time.
  if (Endpoint::window >= 4096 && Percent(25)) workloads.push_back(std::make_unique<LargeValueWorkload>());
  return workloads;
}

}  // namespace ringcache::simulation
