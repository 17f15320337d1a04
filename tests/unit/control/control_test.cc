// Changes to the cluster map, the stores that keep it, and the files that must stay readable.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <spawn.h>
#include <sys/wait.h>

#include <filesystem>
#include <thread>

#include "common/base/random.h"
#include "common/net/event_loop.h"
#include "common/rpc/map_text.h"
#include "node/server/identity.h"
#include "router/control/etcd_map_store.h"
#include "router/control/file_map_store.h"
#include "router/control/map_changes.h"

namespace ringcache {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Member Process(std::string id, uint64_t incarnation, SettingTexts options = {}) {
  return {std::move(id), incarnation, {"::1", 1}, {"host", 2}, "zone", 3, std::move(options)};
}

ClusterMap WithSettings(ClusterMap map, const SettingTexts& changes) {
  for (const auto& [name, text] : changes) map.settings[name] = text;
  return map;
}

ClusterMap TwoShards() { return NewCluster({.shards = 2}, "cluster", UINT64_MAX); }

TEST(MapChanges, ARestartReplacesTheProcessAndKeepsTheOperatorsWish) {
  ClusterMap map = WithNode(TwoShards(), Process("a", 1));
  EXPECT_EQ(WithNode(map, Process("a", 1)), map);
  map.nodes[0].draining = true;
  Member restarted = Process("a", 2);
  restarted.draining = true;
  EXPECT_EQ(WithNode(map, Process("a", 2)).nodes, std::vector{restarted});
}

TEST(MapChanges, ThePasswordStaysWithTheRouters) {
  const SettingTexts texts = {{"requirepass", "#digest"}, {"timeout", "1"}};
  const ClusterMap shown = WithoutSecrets(WithSettings(WithRouter(TwoShards(), Process("r", 1, texts)), texts));
  EXPECT_THAT(MapToText(shown), testing::AllOf(HasSubstr("timeout"), testing::Not(HasSubstr("digest"))));
}

TEST(MapChanges, ASettingLastsUntilAMemberRestartsWithAnotherValueForIt) {
  for (const auto join : {WithNode, WithRouter}) {
    // A router has a new id each time.
    const auto start = [&](uint64_t run, const char* value) {
      return Process(join == WithNode ? "a" : std::to_string(run), run, {{"x", value}});
    };
    ClusterMap map = WithSettings(join(TwoShards(), start(1, "1")), {{"x", "2"}, {"y", "2"}});
    map = join(map, start(2, "1"));
    EXPECT_EQ(map.settings.size(), 2);
    EXPECT_EQ(join(map, start(3, "3")).settings, (SettingTexts{{"y", "2"}}));
  }
}

class Directory {
 public:
  Directory() { std::filesystem::create_directory(path); }
  ~Directory() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  const std::filesystem::path path = testing::TempDir() + "ringcache-test-" + RandomHex(12);
};

// Each kind of store has a place, which is empty at first, and from which the store can be opened again.
struct FilePlace : Directory {
  std::unique_ptr<MapStore> Open() const { return std::make_unique<FileMapStore>(path); }
};

class EtcdPlace : Directory {
 public:
  EtcdPlace() {
    EventLoop loop;
    std::string peers;
    {
      const Listener first(loop, address_);
      address_.port = first.port();
      peers = fmt::format("http://127.0.0.1:{}", Listener(loop, {address_.host, 0}).port());
    }
    const std::string command = fmt::format(
        "exec etcd --data-dir {0}/data --listen-client-urls http://{1} --advertise-client-urls http://{1} "
        "--listen-peer-urls {2} --initial-advertise-peer-urls {2} --initial-cluster default={2} "
        "--heartbeat-interval 20 --election-timeout 100 --logger zap --log-level fatal",
        path.string(), address_.ToString(), peers);
    const std::array<const char*, 4> words = {"sh", "-c", command.c_str(), nullptr};
    EXPECT_EQ(posix_spawnp(&pid_, "sh", nullptr, nullptr, const_cast<char**>(words.data()), environ), 0);
  }
  ~EtcdPlace() {
    if (pid_ != 0 && kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, 0);
  }

  std::unique_ptr<MapStore> Open() const {
    for (const Instant end = SteadyNow() + std::chrono::seconds(30);; std::this_thread::sleep_for(Millis(20))) {
      try {
        auto store = std::make_unique<EtcdMapStore>(EtcdOptions{{address_}, "/test"});
        store->Load();
        return store;
      } catch (const std::runtime_error&) {
        if (SteadyNow() > end) throw;
      }
    }
  }

 private:
  Address address_{"127.0.0.1", 0};
  pid_t pid_ = 0;
};

template <class Place>
class MapStoreContract : public testing::Test {
 protected:
  static MapPointer AtEpoch(uint64_t epoch) {
    ClusterMap map = WithRouter(WithNode(TwoShards(), Process("a", epoch, {{"x", "1"}})), Process("r", 1));
    map.epoch = epoch;
    return std::make_shared<ClusterMap>(WithSettings(map, {{"y", "2"}}));
  }

  Place place;
  std::unique_ptr<MapStore> store = place.Open();
};

using StorePlaces = testing::Types<FilePlace, EtcdPlace>;
TYPED_TEST_SUITE(MapStoreContract, StorePlaces);

TYPED_TEST(MapStoreContract, TakesOnlyTheNextEpochAndKeepsIt) {
  EXPECT_EQ(this->store->Load(), nullptr);
  for (const uint64_t epoch : {1, 2}) {
    EXPECT_FALSE(this->store->CompareAndSwap(this->AtEpoch(epoch + 1)));
    EXPECT_TRUE(this->store->CompareAndSwap(this->AtEpoch(epoch)));
    EXPECT_FALSE(this->store->CompareAndSwap(this->AtEpoch(epoch)));
  }
  this->store.reset();
  EXPECT_EQ(*this->place.Open()->Load(), *this->AtEpoch(2));
}

TYPED_TEST(MapStoreContract, ConcurrentChangesAreAllKeptAndWatchedInOrder) {
  constexpr int kWriters = 8;
  this->store->CompareAndSwap(this->AtEpoch(1));
  std::vector<uint64_t> epochs;
  const auto subscription = this->store->Watch([&](const MapPointer& map) { epochs.push_back(map->epoch); });
  const auto add = [&](int name) {
    ChangeMap(*this->store, [&](const ClusterMap& map) { return WithSettings(map, {{std::to_string(name), "v"}}); });
  };
  std::vector<std::jthread> writers(kWriters);
  for (int i = 0; i < kWriters; ++i) writers[i] = std::jthread(add, i);
  writers.clear();
  add(0);  // changes nothing, so it takes no epoch
  EXPECT_EQ(this->store->Load()->settings.size(), 1 + kWriters);
  EXPECT_EQ(std::ranges::adjacent_find(epochs, std::greater_equal()), epochs.end());
  EXPECT_EQ(std::pair(epochs.front(), epochs.back()), std::pair(1UL, 1UL + kWriters));
}

// These two texts are files that users have. Never edit them: a new format gets a text of its own.
constexpr std::string_view kMapFormat1 = R"({
 "format": 1, "cluster_id": "9b1f0c6e52d4a7e3", "epoch": "7", "hash_seed": "18446744073709551615",
 "shape": {"shards": 2},
 "routers": [{"id": "0d5c", "incarnation": "11", "address": "127.0.0.1:6379", "admin_address": "127.0.0.1:7379",
              "pid": 40, "options": {"timeout": "30"}}],
 "nodes": [{"id": "4e07a1b2c3d4", "incarnation": "12", "address": "[::1]:4000", "admin_address": "[::1]:4001",
            "zone": "west", "pid": 41, "options": {"maxmemory": "1024"}}],
 "shards": [{"id": 1, "weight": 1, "term": "3", "primary": "4e07a1b2c3d4",
             "slots": [{"end": 8192}, {"begin": 16384, "end": 16390}]},
            {"id": 2, "weight": 1, "slots": [{"begin": 8192, "end": 16384}, {"begin": 16390, "end": 16400}]}],
 "settings": {"maxmemory-policy": "allkeys-lru"}
})";
constexpr std::string_view kIdentityFormat1 = "format 1\nnode 4e07a1b2c3d4\ncluster \"9b1f0c6e52d4a7e3\"\n";

TEST(StoredFormats, AMapOfFormat1Opens) {
  const FilePlace place;
  ReplaceFile(place.path / "cluster-map.json", kMapFormat1);
  ClusterMap expected{
      .cluster_id = "9b1f0c6e52d4a7e3",
      .epoch = 7,
      .hash_seed = UINT64_MAX,
      .shape = {2, 0},
      .routers = {{"0d5c", 11, {"127.0.0.1", 6379}, {"127.0.0.1", 7379}, "", 40, {{"timeout", "30"}}}},
      .nodes = {{"4e07a1b2c3d4", 12, {"::1", 4000}, {"::1", 4001}, "west", 41, {{"maxmemory", "1024"}}}},
      .shards = {{1, 1, 3, "4e07a1b2c3d4"}, {2, 1, 0, ""}},
      .owners = std::vector<ShardId>(8192, 1),
      .settings = {{"maxmemory-policy", "allkeys-lru"}}};
  for (const auto& [end, owner] : {std::pair{16384, 2}, {16390, 1}, {16400, 2}}) {
    expected.owners.resize(end, owner);
  }
  expected.goal = expected.owners;
  expected.feature_level = expected.routers[0].feature_level = expected.nodes[0].feature_level = kBeforeFeatureLevels;
  EXPECT_EQ(*place.Open()->Load(), expected);
}

TEST(StoredFormats, ADamagedOrNewerMapIsRefusedAndLeftAlone) {
  const std::array<std::string_view, 3> damages[] = {
      {R"("format": 1,)", R"("format": 3, "moves": [],)", "has format 3"},
      {"\n}", "", "not a cluster map"},
      {kMapFormat1, "", "not a cluster map"},
      {"9b1f0c6e52d4a7e3", "", "no cluster id"},
      {R"({"end": 8192})", R"({"end": 8191})", "has no owner"},
      {R"({"end": 8192})", R"({"end": 8193})", "two owners"},
      {"16400", "4000000000", "out of range"},
      {R"("id": 2,)", R"("id": 1,)", "the same id"},
      {R"("id": 2,)", R"("id": 2, "primary": "4e07a1b2c3d4",)", "in two shards"},
      {R"("id": 2,)", R"("id": 2, "primary": "nobody",)", "not among the nodes"},
      {"[::1]:4000", "nowhere", "not an address"}};
  const FilePlace place;
  for (const auto& [from, to, fault] : damages) {
    std::string text(kMapFormat1);
    text.replace(text.find(from), from.size(), to);
    ReplaceFile(place.path / "cluster-map.json", text);
    EXPECT_THAT([&] { place.Open(); }, ThrowsMessage<std::runtime_error>(HasSubstr(std::string(fault))));
    EXPECT_EQ(ReadFile(place.path / "cluster-map.json"), text);
  }
}

TEST(StoredFormats, AnIdentityOfFormat1OpensAndANewerOneIsRefused) {
  const Directory directory;
  ReplaceFile(directory.path / "identity", kIdentityFormat1);
  EXPECT_EQ(Identity(directory.path).node_id(), "4e07a1b2c3d4");
  EXPECT_EQ(Identity(directory.path).cluster_id(), "9b1f0c6e52d4a7e3");
  for (const auto* text : {"format 2\nnode a\n", "format 1\n", ""}) {
    ReplaceFile(directory.path / "identity", text);
    EXPECT_THAT([&] { Identity{directory.path}; },
                ThrowsMessage<std::runtime_error>(HasSubstr("damaged, or from a newer")));
  }
}

TEST(StoredFormats, ANewIdentityLasts) {
  const Directory directory;
  const std::string id = Identity(directory.path).node_id();
  EXPECT_EQ(Identity(directory.path).cluster_id(), "");
  Identity(directory.path).SetCluster("c");
  EXPECT_EQ(Identity(directory.path).node_id(), id);
  EXPECT_EQ(Identity(directory.path).cluster_id(), "c");
}

}  // namespace
}  // namespace ringcache
