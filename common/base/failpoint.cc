#include "common/base/failpoint.h"

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "common/base/environment.h"
#include "common/base/log.h"
#include "common/base/numbers.h"
#include "common/base/text.h"

namespace ringcache::failpoint {
namespace {

// Returns the failpoint's value. "stop" is returned only once, so that the process can go on when it is resumed.
std::string Take(std::string_view name) {
  static std::mutex mutex;
  static auto values = [] {
    std::map<std::string, std::string, std::less<>> parsed;
    const char* const list = std::getenv("RINGCACHE_FAILPOINTS");  // NOLINT(concurrency-mt-unsafe): nothing sets any
    for (const std::string& item : Split(list != nullptr ? list : "", ',')) {
      if (const auto parts = Split(item, '='); parts.size() == 2) parsed[parts[0]] = parts[1];
    }
    return parsed;
  }();
  static const bool kAny = !values.empty();
  if (!kAny) return {};
  const std::lock_guard lock(mutex);
  const auto found = values.find(name);
  if (found == values.end()) return {};
  return found->second == "stop" ? values.extract(found).mapped() : found->second;
}

}  // namespace

bool Reach(std::string_view name) {
  if (Environment::simulated != nullptr) return Environment::simulated->ReachFailpoint(name);
  const std::string action = Take(name);
  if (action == "kill" || action == "stop") {
    log::Warning("failpoint {}: {}", name, action);
    std::raise(action == "kill" ? SIGKILL : SIGSTOP);
  }
  if (action == "stall") {
    const std::string flag = std::string(name) + ".stall";
    while (std::filesystem::exists(flag)) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return action == "fail";
}

int64_t Number(std::string_view name) {
  if (Environment::simulated != nullptr) return Environment::simulated->FailpointNumber(name);
  int64_t number = 0;
  return ParseInteger(Take(name), number) ? number : 0;
}

}  // namespace ringcache::failpoint
