// What all subcommands that talk to a cluster share: their common options, the connection to a router, the report, and
// the confirmation before something is destroyed.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/options/options.h"
#include "router/cli/admin_client.h"
#include "router/cli/output/report.h"

namespace ringcache {

// A subcommand that fails, or is refused, throws. That is exit status 1.
enum class Verdict : uint8_t {
  kFine = 0,
  kTrouble = 2,     // the cluster has a problem
  kUnfinished = 3,  // the change is still under way, or part of the cluster could not be asked
};

struct Syntax {
  std::string_view usage;
  std::vector<Option> options;
  std::vector<std::string_view> operands;
  bool uses_client_port = false;
};

struct Invocation {
  Options options;
  AdminClient admin;
  Report report;

  // The shard or node that the text names. A node's id may be cut short, or its address given. They throw if there is
  // none.
  static const Shard& NamedShard(const ClusterMap& map, std::string_view text);
  static const Member& NamedNode(const ClusterMap& map, std::string_view text);

  // Returns if there is kYesOption, or the operator agrees at a terminal. Otherwise it throws.
  void Confirm(std::string_view question);

  // The same for what loses only evictable keys, so that with no terminal it goes ahead.
  void ConfirmAtTerminal(std::string_view question);
};

inline constexpr Option kYesOption{"yes", "", "", "do not ask first", true};

// Reads the arguments, runs the subcommand, and prints its report. Returns the exit status.
int Invoke(Syntax syntax, const std::vector<std::string>& arguments, const std::function<Verdict(Invocation&)>& run);

}  // namespace ringcache
