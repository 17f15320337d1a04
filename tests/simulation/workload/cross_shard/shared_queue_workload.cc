#include <algorithm>
#include <string>
#include <vector>

#include "tests/simulation/workload/cross_shard/workloads.h"
#include "tests/simulation/workload/keys.h"
#include "tests/simulation/workload/list_workload.h"

namespace ringcache::simulation {
namespace {

std::vector<Violation> CheckSharedQueue(const History& history, const Lists& lists) {
  std::vector<Violation> found = CheckQueues(history, lists);
  for (const Violation& violation : CheckEmptyPops(history, lists)) found.push_back(violation);
  return found;
}

// Every pop names all the lists. So the history treats them as one queue, which has the name of the first, and which a
// move from one list to another does not change.
class SharedQueueWorkload final : public ListWorkload {
 public:
  SharedQueueWorkload() : ListWorkload(CheckSharedQueue) { keys_ = {lists_.front()}; }

  size_t clients() const override { return 3; }

  void RunOnce(Client& client) override {
    if (Percent(10)) {
      client.Send({"LMOVE", AnyOf(lists_), AnyOf(lists_), "LEFT", "RIGHT"});
    } else if (Percent(50)) {
      const std::string value = NewValue();
      Record({{Step::Kind::kAppend, keys_.front(), value}}, client.Send({"RPUSH", AnyOf(lists_), value}));
    } else {
      Response response = client.Send(ChoosePop());
      // The item is the reply's last string, at whatever depth.
      while (!response.value.items.empty()) response.value = Value(response.value.items.back());
      Record({{Step::Kind::kPop, keys_.front()}}, response);
    }
  }

 private:
  Words ChoosePop() const {
    Words keys = lists_;
    std::ranges::rotate(keys, keys.begin() + Below(keys.size()));
    const std::string timeout = OneOf({"0.01", "0.1", "0.5", "3"});
    const std::string count = std::to_string(keys.size());
    if (Percent(70)) return Concatenate({{"BLPOP"}, keys, {timeout}});
    if (Percent(50)) return Concatenate({{"BLMPOP", timeout, count}, keys, {"LEFT"}});
    return Concatenate({{"LMPOP", count}, keys, {"LEFT"}});
  }

  std::vector<std::string> ReadList(Client& client, const std::string& /*key*/) override {
    Words items;
    for (const std::string& list : lists_) items = Concatenate({items, ListWorkload::ReadList(client, list)});
    return items;
  }

  std::vector<Violation> Check(Client& client, const ExcusedLosses& losses, Counts& counts) override {
    if (IsAtomicityExcused(losses, counts)) return {};
    return ListWorkload::Check(client, losses, counts);
  }

  Words lists_ = NewKeys("q", 3);
};

}  // namespace

std::unique_ptr<Workload> MakeSharedQueueWorkload() { return std::make_unique<SharedQueueWorkload>(); }

}  // namespace ringcache::simulation
