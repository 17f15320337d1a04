// The controller's real decisions, by two routers at once, against simulated nodes. A seed fixes the whole schedule:
// who hears what and when, every crash, pause, partition and lost disk, and what the operator asks for.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "router/control/decide.h"
#include "router/control/map_changes.h"
#include "router/control/requests.h"
#include "tests/unit/control/simulated_node.h"

namespace ringcache {
namespace {

class Simulation {
 public:
  struct Tally {
    size_t acknowledged = 0;
    size_t promotions = 0;
    size_t flips = 0;
  };

  Simulation(uint32_t seed, bool synchronous, Tally& tally) : random_(seed), synchronous_(synchronous), tally_(tally) {
    ClusterMap map{.cluster_id = "c", .epoch = 1, .shape = {2, 1}, .shards = {{.id = 1}, {.id = 2}}};
    for (size_t slot = 0; slot < kSimulatedSlots; ++slot) map.owners.push_back(1 + slot % 2);
    map.goal = map.owners;
    maps_.push_back(std::make_shared<ClusterMap>(map));
    for (size_t i = 0; i < kNodes; ++i) Start(nodes_.emplace_back(std::to_string(i)));
  }

  // Returns what went wrong, with the decisions that led there.
  std::string Run() {
    constexpr int kStormyRounds = 70;
    constexpr int kRoundsToSettle = 150;
    while (!Settled()) Round(100);
    for (int round = 0; round < kStormyRounds && fault_.empty(); ++round) {
      if (Chance(30)) Disturb();
      if (Chance(15)) Operate();
      Round(45);
    }
    cut_ = {};
    for (SimulatedNode& node : nodes_) {
      node.life == SimulatedNode::Life::kDead || node.leaving ? Start(node) : void(node.life = {});
      Ask([&](MapDraft& draft) { request::Undrain(draft, node.self().node); });
    }
    for (int round = 0; fault_.empty() && !Settled(); ++round) {
      if (round == kRoundsToSettle) fault_ = "the cluster does not settle";
      Round(100);
    }
    return fault_.empty() ? "" : fmt::format("{}\n{}", fmt::join(story_, "\n"), fault_);
  }

 private:
  static constexpr size_t kNodes = 6;
  static constexpr size_t kParties = kNodes + 2;

  struct Router {
    size_t map = 0;
    Observations seen;
    WaitTimers timers;
  };

  size_t Below(size_t end) { return random_() % end; }
  bool Chance(size_t percent) { return Below(100) < percent; }
  const ClusterMap& latest() const { return *maps_.back(); }
  SimulatedNode& Named(const std::string& id) { return nodes_[id[0] - '0']; }
  bool Reaches(size_t party, size_t node) const { return !cut_[party][node] && nodes_[node].running(); }

  bool Settled() const {
    ClusterStatus status{latest()};
    for (const SimulatedNode& node : nodes_) status.nodes[node.self().node] = node.Describe();
    return status.settled();
  }

  void Start(SimulatedNode& node) {
    node.Start(++incarnations_);
    story_.push_back(fmt::format("node {} starts{}", node.self().node, node.damaged ? ", having lost records" : ""));
    Store(WithNode(latest(), {.id = node.self().node, .incarnation = incarnations_}));
  }

  // Each thing that could happen does, with this chance.
  void Round(size_t percent) {
    now_ += Millis(50 + Below(300));
    for (size_t i = 0; i < kNodes; ++i) {
      const size_t actor = percent == 100 ? i : Below(kNodes);
      if (nodes_[actor].running()) Work(actor, percent);
    }
    for (size_t index = 0; index < routers_.size(); ++index) Route(index, percent);
  }

  void Work(size_t index, size_t percent) {
    SimulatedNode& node = nodes_[index];
    const size_t news = latest().epoch - node.epoch();
    if (news != 0 && Chance(percent))
      node.Follow(maps_[maps_.size() - 1 - (percent == 100 || node.epoch() == 0 ? 0 : Below(news))]);
    const size_t write = Below(written_.size());
    if (!written_[write] && node.Write(write)) written_.set(write);
    for (size_t other = 0; other < kNodes; ++other) {
      if (other == index || !Chance(percent)) continue;
      const std::string& id = nodes_[other].self().node;
      if (Reaches(index, other) && nodes_[other].epoch() != 0) {
        if (nodes_[other].primary() != node.self().node) node.LoseReplica(id);
        node.Reach(nodes_[other]);
        continue;
      }
      node.LoseReplica(id);
      if (node.primary() == id) node.LosePrimary();
      if (node.target() == id) node.GiveUpMove();
    }
    const Writes fresh = node.Commit(synchronous_);
    if (fresh.none()) return;
    tally_.acknowledged += fresh.count();
    acknowledged_ |= fresh;
    Check();
  }

  void Route(size_t index, size_t percent) {
    Router& router = routers_[index];
    if (Chance(percent + 30)) router.map = maps_.size() - 1;
    for (size_t i = 0; i < kNodes; ++i) {
      if (!Chance(percent)) continue;
      NodeObservation& seen = router.seen[nodes_[i].self().node];
      if (Reaches(kNodes + index, i)) {
        if (nodes_[i].epoch() != 0) seen = {Health::kAlive, nodes_[i].Describe()};
        continue;
      }
      seen.health = nodes_[i].life == SimulatedNode::Life::kDead ? Health::kDead : Health::kSilent;
      if (seen.state.incarnation != nodes_[i].self().incarnation) seen.state = {nodes_[i].self().incarnation};
    }
    Decision decision = Decide(*maps_[router.map], router.seen, router.timers, now_);
    if (decision.next && router.map + 1 == maps_.size()) Store(std::move(*decision.next), decision.events);
  }

  void Disturb() {
    SimulatedNode& node = nodes_[Below(kNodes)];
    const size_t dice = Below(10);
    if (!node.running()) {
      node.life == SimulatedNode::Life::kDead ? Start(node) : void(node.life = {});
    } else if (dice < 3) {
      const size_t a = Below(kParties);
      const size_t b = Below(kNodes);
      cut_[a][b] = cut_[b][a] = !cut_[a][b];
    } else if (dice == 3) {
      node.life = SimulatedNode::Life::kPaused;
    } else if (dice == 4 && !node.leaving) {
      node.leaving = true;
    } else {
      node.life = SimulatedNode::Life::kDead;
      if (dice >= 8) node.LoseRecords(dice == 8 ? Below(4) : SIZE_MAX);
      Check();
      if (Chance(50)) Start(node);
    }
  }

  void Operate() {
    const auto shard = static_cast<uint32_t>(1 + Below(3));
    const std::string node = std::to_string(Below(kNodes));
    Ask([&](MapDraft& draft) {
      switch (Below(6)) {
        case 0: return request::Scale(draft, shard, shard == 3 ? 1 : 1 + Below(2), 0);
        case 1: return request::SetWeight(draft, shard, 1 + Below(4), 0);
        case 2: return request::Failover(draft, shard, "");
        case 3: return request::Drain(draft, node);
        case 4: return request::Cancel(draft);
        default: return request::Scale(draft, shard, 1, 0);
      }
    });
  }

  template <class Request>
  void Ask(const Request& request) {
    MapDraft draft(latest(), routers_[Below(routers_.size())].seen);
    try {
      request(draft);
    } catch (const request::Refusal&) {
      return;
    }
    // Or else it could never settle.
    if (draft.map.shards.size() * (draft.map.shape.replicas + 1) <= kNodes) Store(draft.map, draft.events);
  }

  void Store(ClusterMap map, const std::vector<MapEvent>& events = {}) {
    map.epoch = latest().epoch + 1;
    for (const MapEvent& event : events) {
      story_.push_back(fmt::format("{}: {}", map.epoch, event.text));
      tally_.promotions += event.kind == MapEvent::Kind::kPromotion ? 1 : 0;
      tally_.flips += event.kind == MapEvent::Kind::kMoveFlipped ? 1 : 0;
    }
    // Whoever is promoted answers for the shard from now on, unless it died before the router could hear of that.
    for (const Shard& shard : map.shards) {
      if (shard.term == map.epoch && Named(shard.primary).life != SimulatedNode::Life::kDead)
        Named(shard.primary).damaged = false;
    }
    maps_.push_back(std::make_shared<ClusterMap>(std::move(map)));
    Check();
  }

  // Every in-sync copy that survives has every acknowledged write. If none survives, nothing is promised.
  void Check() {
    for (const Shard& shard : latest().shards) {
      const Writes due = acknowledged_ & ~forfeited_ & WritesOf(latest(), shard.id);
      bool survives = shard.in_sync.empty();
      if (survives && due.any()) fault_ = fmt::format("shard {} has writes and no node", shard.id);
      for (const Copy& copy : shard.in_sync) {
        const SimulatedNode& node = Named(copy.node);
        if (node.damaged) continue;
        survives = true;
        if ((due & ~node.keys()).any() && fault_.empty())
          fault_ = fmt::format("at epoch {}, node {} lacks an acknowledged write", latest().epoch, copy.node);
      }
      if (!survives) forfeited_ |= written_ & WritesOf(latest(), shard.id);
    }
  }

  std::mt19937 random_;
  bool synchronous_;
  Tally& tally_;
  Millis now_{};
  uint64_t incarnations_ = 0;
  std::vector<MapPointer> maps_;
  std::vector<SimulatedNode> nodes_;
  std::array<Router, kParties - kNodes> routers_;
  std::array<std::array<bool, kParties>, kParties> cut_{};
  Writes written_;
  Writes acknowledged_;
  Writes forfeited_;
  std::vector<std::string> story_;
  std::string fault_;
};

class SimulationTest : public testing::TestWithParam<uint32_t> {};

TEST_P(SimulationTest, NoScheduleLosesAnAcknowledgedWriteOrKeepsTheClusterFromSettling) {
  constexpr uint32_t kSchedules = 1000;
  Simulation::Tally tally;
  for (uint32_t seed = GetParam() * kSchedules; seed < (GetParam() + 1) * kSchedules; ++seed) {
    const std::string fault = Simulation(seed, true, tally).Run();
    ASSERT_TRUE(fault.empty()) << "seed " << seed << ":\n" << fault;
  }
  EXPECT_GT(tally.acknowledged, 10 * kSchedules);
  EXPECT_GT(tally.promotions, kSchedules);
  EXPECT_GT(tally.flips, kSchedules);
}
INSTANTIATE_TEST_SUITE_P(Seeds, SimulationTest, testing::Range(0U, 3U));

TEST(SimulationControl, WithoutWaitingForReplicasWritesAreLost) {
  Simulation::Tally tally;
  EXPECT_NE(Simulation(1, false, tally).Run().find("lacks an acknowledged write"), std::string::npos);
}

}  // namespace
}  // namespace ringcache
