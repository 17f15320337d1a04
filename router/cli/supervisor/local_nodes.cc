#include "router/cli/supervisor/local_nodes.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "common/base/log.h"
#include "common/base/numbers.h"
#include "common/base/process.h"

namespace ringcache {
namespace {

constexpr std::string_view kNodeDirectory = "node-";

// Only the router, on this machine, has to reach the nodes.
constexpr std::string_view kNodeHost = "127.0.0.1";

}  // namespace

LocalNodes::LocalNodes(std::filesystem::path directory, ChildProcess::OptionValues options, const Address& router)
    : directory_(std::move(directory)), options_(std::move(options)), admin_({router}) {
  options_["bind"] = options_["advertise"] = kNodeHost;
  options_["join"] = router.ToString();
  // The nodes need no HTTP port, since the router's metrics cover them.
  options_["http-port"] = "0";
  options_.erase("http-password");
}

LocalNodes::~LocalNodes() {
  for (const Node& node : nodes_) node.process.AskToStop();
}

void LocalNodes::Follow(const ClusterStatus& status) {
  const ClusterMap& map = status.map;
  const size_t wanted = size_t{map.shape.shards} * (map.shape.replicas + 1);
  if (!std::exchange(resumed_, true)) {
    // A directory that is missing may yet be put back, so its number is not used again.
    last_number_ = std::ssize(map.nodes);
    Resume(wanted);
  }
  for (const Member& member : map.nodes) {
    const auto node = std::ranges::find(nodes_, member.pid, [](const Node& own) { return own.process.pid(); });
    if (node != nodes_.end() && member.address.host == kNodeHost && status.nodes.contains(member.id))
      node->id = member.id;
  }
  for (size_t usable = CountUsable(status); usable < wanted; ++usable) Start(++last_number_, wanted);

  nodes_.remove_if([&](Node& node) { return node.removed && Release(node); });
  if (!status.settled()) return;
  for (Node& node : nodes_) {
    if (node.removed || node.id.empty() || map.ShardOf(node.id) != nullptr) continue;
    node.removed = true;
    node.process.AskToStop();
  }
}

void LocalNodes::ForEachWanted(const std::function<void(ChildProcess&)>& visit) {
  for (Node& node : nodes_) {
    if (!node.removed) visit(node.process);
  }
}

// Whatever the shape is now, any directory may hold slots that have yet to move.
void LocalNodes::Resume(size_t wanted) {
  std::set<int64_t> numbers;
  for (const auto& entry : std::filesystem::directory_iterator(directory_)) {
    const std::string name = entry.path().filename();
    int64_t number = 0;
    if (entry.is_directory() && name.starts_with(kNodeDirectory) &&
        ParseInteger(name.substr(kNodeDirectory.size()), number) && number > 0 && number < INT32_MAX) {
      numbers.insert(number);
      last_number_ = std::max(last_number_, number);
    }
  }
  for (const int64_t number : numbers) Start(number, std::max(wanted, numbers.size()));
}

void LocalNodes::Start(int64_t number, size_t among) {
  const std::filesystem::path directory = directory_ / fmt::format("{}{}", kNodeDirectory, number);
  ChildProcess::OptionValues options = options_;
  options["dir"] = directory;
  options.try_emplace("maxmemory", std::to_string(DefaultMemoryBudget() / among));
  nodes_.emplace_back(fmt::format("node {}", number), directory, std::move(options)).process.Start();
}

// Our own nodes count even while they are starting or restarting.
size_t LocalNodes::CountUsable(const ClusterStatus& status) const {
  const size_t ours = std::ranges::count_if(nodes_, [&](const Node& node) {
    const Member* const member = status.map.FindNode(node.id);
    return !node.removed && (member == nullptr || !member->draining);
  });
  return ours + std::ranges::count_if(status.map.nodes, [&](const Member& member) {
           return !member.draining && status.nodes.contains(member.id) &&
                  std::ranges::count(nodes_, member.id, &Node::id) == 0;
         });
}

// Returns whether the node is gone. The directory goes last, so that a crash at any point loses nothing.
bool LocalNodes::Release(Node& node) {
  node.process.CheckExit();
  if (node.process.running()) return false;
  try {
    const ClusterMap map = admin_.Status().map;
    if (map.ShardOf(node.id) != nullptr) {
      // It was given work just as we stopped it.
      node.removed = false;
      return false;
    }
    v1::ForgetRequest request;
    request.set_node(node.id);
    if (map.FindNode(node.id) != nullptr) admin_.Change(request);
    std::filesystem::remove_all(node.directory);
  } catch (const std::runtime_error& error) {
    log::Warning("cannot remove {} yet: {}", node.process.name(), error.what());
    return false;
  }
  log::Info("removed {}, which the cluster no longer needs", node.process.name());
  return true;
}

}  // namespace ringcache
