#include "router/cli/invocation.h"

#include <fmt/core.h>
#include <unistd.h>

#include <iostream>
#include <stdexcept>

#include "common/base/text.h"
#include "common/options/security.h"
#include "common/options/server_options.h"

namespace ringcache {
namespace {

bool IsAttended() { return isatty(STDIN_FILENO) != 0 && isatty(STDERR_FILENO) != 0; }

}  // namespace

const Shard& Invocation::NamedShard(const ClusterMap& map, std::string_view text) {
  std::string ids;
  for (const Shard& shard : map.shards) {
    if (std::to_string(shard.id) == text) return shard;
    ids += fmt::format("{}{}", ids.empty() ? "" : ", ", shard.id);
  }
  throw std::runtime_error(fmt::format("there is no shard '{}'; the cluster has {}", text, ids));
}

const Member& Invocation::NamedNode(const ClusterMap& map, std::string_view text) {
  // So that a shard's number, given by mistake, names no node.
  constexpr size_t kShortestId = 4;
  std::vector<const Member*> matches;
  for (const Member& node : map.nodes) {
    if (node.id == text) return node;
    if ((text.size() >= kShortestId && node.id.starts_with(text)) || node.address.ToString() == text)
      matches.push_back(&node);
  }
  if (matches.size() == 1) return *matches.front();
  throw std::runtime_error(
      matches.empty() ? fmt::format("there is no node '{}'; ringcache status lists their ids and addresses", text)
                      : fmt::format("'{}' fits {} nodes; give the whole id", text, matches.size()));
}

void Invocation::Confirm(std::string_view question) {
  if (options.Switch(kYesOption.name)) return;
  report.Flush();
  if (!IsAttended())
    throw std::runtime_error(fmt::format("{} There is no terminal to answer at, so give --yes.", question));
  fmt::print(stderr, "{} [y/N] ", Legible(question));
  std::string line;
  if (!std::getline(std::cin, line)) fmt::print(stderr, "\n");
  if (const std::string answer = ToLower(Trim(line)); answer != "y" && answer != "yes")
    throw std::runtime_error("nothing was changed");
}

void Invocation::ConfirmAtTerminal(std::string_view question) {
  if (IsAttended()) Confirm(question);
}

int Invoke(Syntax syntax, const std::vector<std::string>& arguments, const std::function<Verdict(Invocation&)>& run) {
  const std::string local_router = fmt::format("127.0.0.1:{}", kDefaultAdminPort);
  syntax.options.push_back({"admin", "HOST:PORT", local_router, "a router's admin address, or several with commas"});
  syntax.options.push_back({"json", "", "", "print JSON"});
  const auto options = Options::Parse(syntax.usage, Join({syntax.options, ClusterTrustOptions(), TlsFileOptions()}),
                                      arguments, syntax.operands);
  if (!options) return 0;
  // These options may be set in the environment for a server, and not for this command.
  for (const Option& file : TlsFileOptions()) {
    if (options->GivenAsFlag(file.name) && !syntax.uses_client_port && !options->Switch("tls-cluster"))
      options->Refuse(file.name, "needs --tls-cluster yes");
  }
  const Security security(*options, Security::Role::kCommand);
  Invocation invocation{*options, AdminClient(options->Addresses("admin")), Report(options->Switch("json"))};
  const Verdict verdict = run(invocation);
  invocation.report.Print();
  return static_cast<int>(verdict);
}

}  // namespace ringcache
