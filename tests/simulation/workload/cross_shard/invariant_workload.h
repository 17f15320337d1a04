// A workload whose writes each keep an invariant over a few keys. It needs no history: whatever the outcome of a write,
// a read of all the keys must show the invariant, during the run and at its end.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tests/simulation/workload/keys.h"
#include "tests/simulation/workload/workload.h"

namespace ringcache::simulation {

class InvariantWorkload : public Workload {
 public:
  size_t clients() const override { return 3; }
  size_t readers() const override { return 1; }

  void RunOnce(Client& client) final;
  std::vector<Violation> Check(Client& client, const ExcusedLosses& losses, Counts& counts) final;

 protected:
  // `kind` is that of the violations that it finds.
  InvariantWorkload(std::string_view prefix, std::string_view kind) : keys_(NewKeys(prefix, 3)), kind_(kind) {}

  virtual void Write(Client& client) = 0;

  // One request that reads all the keys.
  virtual std::vector<Words> ChooseRead() const = 0;

  // Whether the strings of the reply to such a read show the invariant. They are sorted, and nil is left out.
  virtual bool Holds(const Words& strings) const = 0;

  // For a write whose reply shows that the invariant did not hold.
  void Report(const std::string& command, const Response& response);

  // A transaction that has `name`, a key and `arguments` for each key.
  std::vector<Words> ForEachKey(const std::string& name, const Words& arguments = {}) const;

  const Words keys_;

 private:
  // Returns whether it was answered.
  bool Read(Client& client);

  std::string_view kind_;
  uint64_t reads_ = 0;
  std::vector<Violation> found_;
};

}  // namespace ringcache::simulation
