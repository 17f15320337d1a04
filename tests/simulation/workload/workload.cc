#include "tests/simulation/workload/workload.h"

#include <map>
#include <utility>

#include "common/base/digest.h"
#include "tests/simulation/checker/checker.h"
#include "tests/simulation/workload/cross_shard/workloads.h"
#include "tests/simulation/workload/keys.h"
#include "tests/simulation/workload/list_workload.h"

namespace ringcache::simulation {
namespace {

using Pipelined = std::vector<std::vector<Words>>;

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
        {"ZUNIONSTORE", "zset" + number, "2", "zset1", "set2"},
        {"COPY", "string" + number, "copy", "DB", OneOf({"0", "1"}), "REPLACE"},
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
  if (Percent(50)) {
    workloads.push_back(std::make_unique<AppendWorkload>());
    workloads.push_back(std::make_unique<QueueWorkload>());
    workloads.push_back(std::make_unique<LockWorkload>());
  } else {
    workloads.push_back(MakeTransactionWorkload());
    workloads.push_back(OneOf({MakeSharedQueueWorkload, MakeEqualValuesWorkload, MakeTransferWorkload,
                               MakeListMoveWorkload, MakeSetMoveWorkload, MakeRenameWorkload})());
  }
  workloads.push_back(std::make_unique<MixedWorkload>());
  // Through the smallest window, large values would take most of a run's time.
  if (Endpoint::window >= 4096 && Percent(25)) workloads.push_back(std::make_unique<LargeValueWorkload>());
  return workloads;
}

}  // namespace ringcache::simulation
