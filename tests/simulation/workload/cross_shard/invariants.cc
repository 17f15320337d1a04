#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tests/simulation/workload/cross_shard/invariant_workload.h"
#include "tests/simulation/workload/cross_shard/workloads.h"

namespace ringcache::simulation {
namespace {

// All keys are absent, or all have the same value.
class EqualValuesWorkload final : public InvariantWorkload {
 public:
  EqualValuesWorkload() : InvariantWorkload("e", kTorn) {}

 private:
  void Write(Client& client) override {
    if (Percent(25)) return CountKeys(client);
    Words command = {Percent(80) ? "MSET" : "MSETNX"};
    const std::string value = std::to_string(++values_);
    for (const std::string& key : keys_) command.insert(command.end(), {key, value});
    client.Send(command);
  }

  void CountKeys(Client& client) {
    const std::string name = OneOf({"DEL", "UNLINK", "EXISTS", "EXISTS", "TOUCH"});
    const Response response = client.Send(Concatenate({{name}, keys_}));
    if (response.attempt.done() && std::stoull(response.value.text) % keys_.size() != 0) Report(name, response);
  }

  std::vector<Words> ChooseRead() const override {
    if (Percent(20)) return ForEachKey("GET");
    return {Concatenate({{"MGET"}, keys_})};
  }

  bool Holds(const Words& strings) const override {
    return strings.empty() || strings == Words(keys_.size(), strings.front());
  }

  uint64_t values_ = 0;
};

// The balances add up to 0. A transfer writes balances that the client has worked out, so it relies on WATCH.
class TransferWorkload final : public InvariantWorkload {
 public:
  TransferWorkload() : InvariantWorkload("a", kNotConserved) {}

 private:
  void Write(Client& client) override {
    const size_t first = Below(keys_.size());
    const Words accounts = {keys_[first], keys_[(first + 1) % keys_.size()]};
    const std::optional<Value> balances = client.WatchAndRead(accounts, Concatenate({{"MGET"}, accounts}));
    if (!balances) return;
    const auto set = [&](size_t i, int64_t change) -> Words {
      const Value& balance = balances->items.at(i);
      return {"SET", accounts[i], std::to_string((balance.null ? 0 : std::stoll(balance.text)) + change)};
    };
    const auto amount = static_cast<int64_t>(1 + Below(1000));
    client.Pipeline({{set(0, -amount), set(1, amount)}});
  }

  std::vector<Words> ChooseRead() const override { return {Concatenate({{"MGET"}, keys_})}; }

  bool Holds(const Words& strings) const override {
    int64_t sum = 0;
    for (const std::string& balance : strings) sum += std::stoll(balance);
    return sum == 0;
  }
};

// Each item is in exactly one of the lists.
class ListMoveWorkload final : public InvariantWorkload {
 public:
  ListMoveWorkload() : InvariantWorkload("l", kNotConserved) {}

 private:
  void Prepare(Client& client) override { client.Insist(Concatenate({{"RPUSH", keys_.front()}, items_})); }

  void Write(Client& client) override {
    if (Percent(70)) {
      client.Pipeline({{ChooseMove()}, {ChooseMove()}});
    } else {
      client.Pipeline({{ChooseMove(), ChooseMove()}});
    }
  }

  Words ChooseMove() const {
    const Words keys = {AnyOf(keys_), AnyOf(keys_)};
    const Words ends = {OneOf({"LEFT", "RIGHT"}), OneOf({"LEFT", "RIGHT"})};
    if (Percent(50)) return Concatenate({{"LMOVE"}, keys, ends});
    if (Percent(50)) return Concatenate({{"BLMOVE"}, keys, ends, {OneOf({"0.01", "0.5"})}});
    return Concatenate({{OneOf({"RPOPLPUSH", "RENAMENX"})}, keys});
  }

  std::vector<Words> ChooseRead() const override { return ForEachKey("LRANGE", {"0", "-1"}); }
  bool Holds(const Words& strings) const override { return strings == items_; }

  Words items_ = {"a", "b", "c", "d"};
};

// Each member is in exactly one of the sets.
class SetMoveWorkload final : public InvariantWorkload {
 public:
  SetMoveWorkload() : InvariantWorkload("s", kNotConserved) {}

 private:
  void Prepare(Client& client) override { client.Insist(Concatenate({{"SADD", keys_.front()}, members_})); }

  void Write(Client& client) override {
    if (Percent(75)) {
      client.Send({"SMOVE", AnyOf(keys_), AnyOf(keys_), AnyOf(members_)});
      return;
    }
    const Response response = client.Send(Concatenate({{"SUNIONSTORE", "union of " + keys_.front()}, keys_}));
    if (response.attempt.done() && std::stoull(response.value.text) != members_.size()) Report("SUNIONSTORE", response);
  }

  std::vector<Words> ChooseRead() const override {
    if (Percent(50)) return ForEachKey("SMEMBERS");
    return {Concatenate({{"SUNION"}, keys_})};
  }

  bool Holds(const Words& strings) const override { return strings == members_; }

  Words members_ = {"a", "b", "c", "d"};
};

// Exactly one of the keys exists.
class RenameWorkload final : public InvariantWorkload {
 public:
  RenameWorkload() : InvariantWorkload("r", kNotConserved) {}

 private:
  void Prepare(Client& client) override { client.Insist({"SET", keys_.front(), "value"}); }

  void Write(Client& client) override {
    client.Pipeline({{{"RENAME", AnyOf(keys_), AnyOf(keys_)}}, {{"RENAME", AnyOf(keys_), AnyOf(keys_)}}});
    if (Percent(95)) return;
    const std::string& key = keys_.front();
    const Response response = client.Send({"KEYS", key.substr(0, key.size() - 1) + "?"});
    if (response.attempt.done() && response.value.items.size() != 1) Report("KEYS", response);
  }

  std::vector<Words> ChooseRead() const override { return {Concatenate({{"MGET"}, keys_})}; }
  bool Holds(const Words& strings) const override { return strings == Words{"value"}; }
};

}  // namespace

std::unique_ptr<Workload> MakeEqualValuesWorkload() { return std::make_unique<EqualValuesWorkload>(); }
std::unique_ptr<Workload> MakeTransferWorkload() { return std::make_unique<TransferWorkload>(); }
std::unique_ptr<Workload> MakeListMoveWorkload() { return std::make_unique<ListMoveWorkload>(); }
std::unique_ptr<Workload> MakeSetMoveWorkload() { return std::make_unique<SetMoveWorkload>(); }
std::unique_ptr<Workload> MakeRenameWorkload() { return std::make_unique<RenameWorkload>(); }

}  // namespace ringcache::simulation
