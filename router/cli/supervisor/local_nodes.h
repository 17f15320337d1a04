// The nodes that `ringcache up` runs, each in a DIR/node-N of its own. It keeps as many as the cluster's desired
// shape needs, beyond those that have joined from elsewhere.
#pragma once

#include <filesystem>
#include <functional>
#include <list>
#include <string>

#include "router/cli/admin_client.h"
#include "router/cli/supervisor/child_process.h"

namespace ringcache {

class LocalNodes {
 public:
  // Each node gets `options`, its directory, and unless they have a maxmemory, its share of the default.
  LocalNodes(std::filesystem::path directory, ChildProcess::OptionValues options, const Address& router);

  // Stops them all at once.
  ~LocalNodes();

  // Starts the nodes that are lacking, and stops and removes those that are no longer needed.
  void Follow(const ClusterStatus& status);

  // Those that should be running.
  void ForEachWanted(const std::function<void(ChildProcess&)>& visit);

 private:
  struct Node {
    Node(std::string name, std::filesystem::path place, ChildProcess::OptionValues options)
        : directory(std::move(place)), process(std::move(name), "ringcache-node", std::move(options)) {}

    std::filesystem::path directory;
    ChildProcess process;
    std::string id;  // once it has joined
    bool removed = false;
  };

  void Resume(size_t wanted);
  void Start(int64_t number, size_t among);
  size_t CountUsable(const ClusterStatus& status) const;
  bool Release(Node& node);

  std::filesystem::path directory_;
  ChildProcess::OptionValues options_;
  AdminClient admin_;
  std::list<Node> nodes_;
  bool resumed_ = false;
  int64_t last_number_ = 0;
};

}  // namespace ringcache
