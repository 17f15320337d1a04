// A workload on lists, whose history is checked against their final contents.
#pragma once

#include <string>
#include <vector>

#include "tests/simulation/checker/checker.h"
#include "tests/simulation/workload/workload.h"

namespace ringcache::simulation {

class ListWorkload : public Workload {
 protected:
  using Checker = std::vector<Violation> (*)(const History&, const Lists&);

  explicit ListWorkload(Checker checker) : checker_(checker) {}

  // One that no workload has used. Now and then it is long enough to fill a window or to change how its list is stored.
  static std::string NewValue();

  // The reply to a transaction is an array with one item for each step. As in Redis, a step that is refused does not
  // undo the others.
  void Record(std::vector<Step> steps, const Response& response);

  // The final contents of the list that steps call `key`.
  virtual std::vector<std::string> ReadList(Client& client, const std::string& key);

  std::vector<Violation> Check(Client& client, const ExcusedLosses& losses, Counts& counts) override;

  std::vector<std::string> keys_;

 private:
  Checker checker_;
  History history_;
};

}  // namespace ringcache::simulation
