#include "node/server/joined_node.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <stdexcept>

#include "common/base/log.h"
#include "common/base/process.h"
#include "common/options/server_options.h"
#include "node/server/node_inspection.h"

namespace ringcache {
namespace {

constexpr auto kTimeToLeave = std::chrono::seconds(2);

// For routers to take a goodbye, which a dead one never does.
constexpr Millis kTimeForGoodbye(500);

std::string IdPrefix(const Options& options) {
  constexpr size_t kLongest = 63;  // as a host's name
  const std::string& prefix = options.Text("id-prefix");
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_'; };
  if (prefix.size() > kLongest || prefix.starts_with('-') || !std::ranges::all_of(prefix, is_plain))
    options.Refuse("id-prefix", "must be at most 63 letters, digits, dots, dashes or underscores, with no dash first");
  return prefix;
}

// It picks free ports unless it is given them.
Address ListenAddress(const Options& options, std::string_view port) {
  return {options.Text("bind"), options.Given(port) ? options.Port(port) : uint16_t{0}};
}

}  // namespace

JoinedNode::JoinedNode(const Options& options, const Security& security, const SettingTexts& settings)
    : identity_(options.Text("dir"), IdPrefix(options)),
      monitor_(ReadHttpOptions(options, security, true), "node", kLoadingJournal),
      self_{.id = identity_.node_id(),
            .incarnation = SecureRandom(),
            .zone = options.Text("zone"),
            .pid = getpid(),
            .options = settings,
            .host = options.Given("host-label") ? options.Text("host-label") : HostName()},
      runner_(loop_, clock_, false),
      storage_(runner_.pipeline(), options.Text("dir"), *ParsePersistence(options.Text("persistence"))),
      role_(runner_.pipeline(), clock_, {self_.id, self_.incarnation}, [this] { Changed(); }),
      links_(runner_, role_, [this] { Changed(); }),
      listener_(loop_, ListenAddress(options, "port")),
      inspection_(MakeNodeInspection(runner_, self_.incarnation)),
      agent_(ListenAddress(options, "admin-port"), self_.incarnation, runner_, {inspection_.get()}),
      review_timer_(loop_),
      map_timer_(loop_) {
  self_.address = {AdvertisedHost(options), listener_.port()};
  self_.admin_address = {self_.address.host, agent_.port()};
  self_.options[kHttpPortOption] = std::to_string(monitor_.port());
  runner_.MeasureFootprint();
  storage_.Load();
  node_monitor_.emplace(monitor_, runner_, nullptr);
  loop_.OnSignals({SIGINT, SIGTERM, kSupervisorGoneSignal}, [this](int signal) {
    if (!leave_by_) leave_by_ = SteadyNow() + kTimeToLeave;
    router_stops_too_ |= signal == kSupervisorGoneSignal;
    Changed();
  });
  const auto on_map = [this](const MapPointer& map) { loop_.Post([this, map] { Follow(map); }); };
  const auto on_expelled = [this](const std::string& fault) { loop_.Post([this, fault] { Fail(fault); }); };
  membership_.emplace(options.Addresses("join"), self_, identity_, Membership::Events{on_map, on_expelled});
}

void JoinedNode::Run() {
  loop_.Run();
  if (!fault_.empty()) throw std::runtime_error(fault_);
  log::Info("stopped");
}

void JoinedNode::Fail(const std::string& fault) {
  fault_ = fault;
  loop_.Stop();
}

// A primary evicts for all its copies.
Settings JoinedNode::SettingsBy(const ClusterMap& map) const {
  const auto settings_of = [&](const Member& node) {
    Settings settings;
    settings.Apply(node.options);
    settings.Apply(map.settings);
    return settings;
  };
  Settings settings = settings_of(self_);
  const Shard* const shard = map.ShardOf(self_.id);
  if (shard == nullptr) return settings;
  for (const std::string& id : shard->replicas) {
    const Member* const replica = map.FindNode(id);
    const uint64_t limit = replica != nullptr ? settings_of(*replica).maxmemory : 0;
    if (limit != 0 && (settings.maxmemory == 0 || limit < settings.maxmemory)) settings.maxmemory = limit;
  }
  return settings;
}

void JoinedNode::Follow(MapPointer map) {
  if (map_ && map->epoch <= map_->epoch) return;
  // A script must end with the slots that it began with.
  if (runner_.engine().busy()) {
    role_.FollowInSyncSet(*map);
    return map_timer_.After(Millis(5), [this, map] { Follow(map); });
  }
  if (!map_) {
    if (heap::Used() == 0) runner_.MeasureFootprint();
    if (!storage_.Begin(map->hash_seed)) return Fail("the journal in --dir belongs to another cluster");
    listener_.Accept([this](Descriptor socket) { links_.Accept(ClusterProtection().Adopt(loop_, std::move(socket))); });
  }
  map_ = std::move(map);
  const Settings settings = SettingsBy(*map_);
  runner_.engine().Configure(settings);
  const Shard* const shard = map_->ShardOf(self_.id);
  constexpr uint64_t kLargestBacklog = 32 << 20;
  const uint64_t backlog =
      settings.maxmemory != 0 ? std::min(kLargestBacklog, settings.maxmemory / 32) : kLargestBacklog;
  runner_.pipeline().backlog().set_limit(shard != nullptr && !shard->replicas.empty() ? backlog : 0);
  links_.Follow(*map_, self_);
  role_.Follow(map_, settings.async_replication);
  Review();
}

void JoinedNode::Changed() {
  if (!std::exchange(review_due_, true)) loop_.Post([this] { Review(); });
}

bool JoinedNode::MustStay() const {
  if (SteadyNow() >= *leave_by_ || !membership_->connected() || !map_) return false;
  // When `ringcache up` dies, all its children learn of it at once. The router should still be the first to go.
  if (router_stops_too_) return true;
  const Shard* const shard = map_->ShardOf(self_.id);
  return shard != nullptr && shard->in_sync.size() > 1 &&
         std::ranges::count(shard->in_sync, Copy{self_.id, self_.incarnation}) != 0;
}

void JoinedNode::Review() {
  review_due_ = false;
  const Instant now = SteadyNow();
  Engine& engine = runner_.engine();
  Primary* const primary = role_.primary();
  stopping_ |= leave_by_ && !MustStay();
  if (stopping_ && engine.busy()) return loop_.Stop();

  const bool halts = stopping_ || (primary != nullptr && !map_->ShardOf(self_.id)->successor.empty());
  if (primary != nullptr) primary->Halt(halts);
  halts ? links_.SayGoodbye() : links_.Reopen();
  halted_at_ = halts ? halted_at_.value_or(now) : std::optional<Instant>();
  const bool left_alone = halts && (links_.empty() || now - *halted_at_ >= kTimeForGoodbye);
  if (stopping_ && left_alone) return loop_.Stop();

  NodeState state{.incarnation = self_.incarnation,
                  .keys = engine.keyspace().GrandTotals().keys,
                  .used_memory = engine.memory().used(),
                  .maxmemory = engine.memory().limit(),
                  .epoch = map_ ? map_->epoch : 0,
                  .leaving = leave_by_ && !router_stops_too_,
                  .linked_routers = links_.LinkedRouters()};
  role_.Describe(state);
  if (left_alone && primary != nullptr && primary->stopped()) state.handed_over_term = primary->term();
  node_monitor_->Review(map_, self_, state, leave_by_.has_value(), membership_->connected());
  agent_.Publish(state);
  review_timer_.After(Millis(halts || leave_by_ ? 10 : 250), [this] { Review(); });
}

}  // namespace ringcache
