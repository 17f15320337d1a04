#include "tests/simulation/runner.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "common/base/check.h"
#include "common/base/files.h"

namespace ringcache::simulation {
namespace {

// One line for each part: a letter, a number and a text.
std::string Serialize(const Result& result) {
  std::string text = fmt::format("h {} -\n", result.fingerprint);
  for (const auto& [name, count] : result.counts) text += fmt::format("c {} {}\n", count, name);
  for (const std::string& failure : result.failures) text += fmt::format("f 0 {}\n", failure);
  return text;
}

Result Deserialize(const std::string& text) {
  Result result;
  std::istringstream lines(text);
  char letter = 0;
  uint64_t number = 0;
  for (std::string rest; std::getline(lines >> letter >> number >> std::ws, rest);) {
    if (letter == 'h') result.fingerprint = number;
    if (letter == 'c') result.counts[rest] = number;
    if (letter == 'f') result.failures.push_back(rest);
  }
  return result;
}

}  // namespace

Result RunInChild(const RunOptions& options) {
  const Descriptor file(memfd_create("result", 0));
  const pid_t child = fork();
  CHECK(file.get() >= 0 && child >= 0);
  if (child == 0) {
    constexpr rlimit kCpuSeconds = {60, 65};
    setrlimit(RLIMIT_CPU, &kCpuSeconds);
    WriteAll(file, Serialize(RunScenario(options)), "the result");
    _exit(0);
  }
  int status = 0;
  CHECK(waitpid(child, &status, 0) == child);
  if (WIFSIGNALED(status)) return {{fmt::format("the run died of SIG{}", sigabbrev_np(WTERMSIG(status)))}};
  if (status != 0) return {{fmt::format("the run exited with status {}", WEXITSTATUS(status))}};
  return Deserialize(ReadFile(fmt::format("/proc/self/fd/{}", file.get())).value());
}

std::string DescribeFailure(const RunOptions& options, const Result& result) {
  constexpr size_t kShown = 3;
  std::string text = fmt::format("seed {} has {} failures:\n", options.seed, result.failures.size());
  for (size_t i = 0; i < std::min(result.failures.size(), kShown); ++i) text += "  " + result.failures[i] + "\n";
  const std::string failpoint = options.failpoint.empty() ? "" : "SIMULATION_FAILPOINT=" + options.failpoint + " ";
  return text + fmt::format("To repeat it with the log: {}./dev simulate {}\n", failpoint, options.seed);
}

}  // namespace ringcache::simulation
