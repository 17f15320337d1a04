#include "tests/simulation/checker/checker.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>

namespace ringcache::simulation {
namespace {

struct Access {
  const Attempt* attempt;
  const Step* step;
  size_t place = 0;  // the length of the list just after it

  bool appends() const { return step->kind == Step::Kind::kAppend; }
  std::string text() const { return Describe(*attempt, *step); }
};

// By value, counted from 1. The empty value stands for the empty list.
using Places = std::unordered_map<std::string_view, size_t>;

std::vector<Access> AccessesTo(const std::string& key, const History& history) {
  std::vector<Access> accesses;
  for (const Operation& operation : history) {
    for (const Step& step : operation.steps) {
      if (step.key == key) accesses.push_back({&operation.attempt, &step});
    }
  }
  return accesses;
}

// Each of the values must have been appended, and be there only once.
Places PlaceValues(const std::vector<std::string>& values, const std::vector<Access>& accesses,
                   std::vector<Violation>& found) {
  std::set<std::string_view> allowed;
  for (const Access& access : accesses) {
    if (access.appends() && access.attempt->outcome != Outcome::kRefused) allowed.insert(access.step->value);
  }
  Places places{{"", 0}};
  for (size_t i = 0; i < values.size(); ++i) {
    if (!places.emplace(values[i], i + 1).second) {
      found.push_back({kDuplicated, fmt::format("'{:.12}' is there twice", values[i])});
    } else if (!allowed.contains(values[i])) {
      found.push_back({kPhantom, fmt::format("'{:.12}' was refused or never sent, and is there", values[i])});
    }
  }
  return places;
}

// Returns the accesses that took effect.
std::vector<Access> PlaceAccesses(const std::vector<Access>& accesses, const Places& places,
                                  std::vector<Violation>& found) {
  std::vector<Access> placed;
  for (Access access : accesses) {
    const bool done = access.attempt->done();
    const auto place = places.find(access.step->value);
    if (place == places.end()) {
      if (done) found.push_back({access.appends() ? kLost : kDirty, access.text(), access.step->key});
    } else if (done || access.appends()) {
      access.place = place->second;
      placed.push_back(access);
      if (done && access.appends() && access.step->length != access.place)
        found.push_back({kMisreported, fmt::format("{} is at {}", access.text(), access.place)});
    }
  }
  return placed;
}

void RequireOrder(const Access& earlier, const Access& later, std::vector<Violation>& found) {
  if (later.place >= earlier.place + (later.appends() ? 1 : 0)) return;
  found.push_back({later.appends() ? kReordered : kStale, fmt::format("{} is at {}, but follows {} at {}", later.text(),
                                                                      later.place, earlier.text(), earlier.place)});
}

void CheckConnectionOrder(const std::vector<Access>& placed, std::vector<Violation>& found) {
  std::map<uint64_t, const Access*> last;
  for (const Access& access : placed) {
    const Access*& earlier = last[access.attempt->connection];
    if (earlier != nullptr) RequireOrder(*earlier, access, found);
    earlier = &access;
  }
}

// Compares each access with the furthest of those that were answered before it was sent.
void CheckRealTimeOrder(std::vector<Access> placed, std::vector<Violation>& found) {
  std::vector<Access> answered = placed;
  std::erase_if(answered, [](const Access& access) { return !access.attempt->done(); });
  std::ranges::sort(answered, {}, [](const Access& access) { return access.attempt->ended; });
  std::ranges::sort(placed, {}, [](const Access& access) { return access.attempt->began; });
  const Access* furthest = nullptr;
  auto next = answered.begin();
  for (const Access& access : placed) {
    for (; next != answered.end() && next->attempt->ended < access.attempt->began; ++next) {
      if (furthest == nullptr || next->place > furthest->place) furthest = &*next;
    }
    if (furthest != nullptr) RequireOrder(*furthest, access, found);
  }
}

void CheckWhole(const Operation& operation, const std::map<std::string, Places>& places,
                std::vector<Violation>& found) {
  const Step* present = nullptr;
  const Step* absent = nullptr;
  for (const Step& step : operation.steps) {
    const auto list = places.find(step.key);
    if (step.kind != Step::Kind::kAppend || list == places.end()) continue;
    (list->second.contains(step.value) ? present : absent) = &step;
  }
  if (present != nullptr && absent != nullptr)
    found.push_back(
        {kTorn, fmt::format("{} is there without '{:.12}'", Describe(operation.attempt, *present), absent->value)});
}

}  // namespace

std::vector<Violation> CheckAppends(const History& history, const Lists& lists) {
  std::vector<Violation> found;
  std::map<std::string, Places> places;
  for (const auto& [key, values] : lists) {
    const std::vector<Access> accesses = AccessesTo(key, history);
    places[key] = PlaceValues(values, accesses, found);
    const std::vector<Access> placed = PlaceAccesses(accesses, places[key], found);
    CheckConnectionOrder(placed, found);
    CheckRealTimeOrder(placed, found);
  }
  for (const Operation& operation : history) CheckWhole(operation, places, found);
  return found;
}

std::vector<Violation> CheckQueues(const History& history, const Lists& lists) {
  std::vector<Violation> found;
  for (const auto& [key, remaining] : lists) {
    const std::vector<Access> accesses = AccessesTo(key, history);
    std::vector<std::string> items = remaining;
    size_t excuses = 0;
    for (const Access& pop : accesses) {
      if (pop.appends()) continue;
      if (pop.attempt->outcome == Outcome::kUnknown) ++excuses;
      if (pop.attempt->done() && !pop.step->value.empty()) items.push_back(pop.step->value);
    }
    const Places places = PlaceValues(items, accesses, found);
    std::vector<Violation> missing;
    for (const Access& push : accesses) {
      if (push.appends() && push.attempt->done() && !places.contains(push.step->value))
        missing.push_back({kLost, fmt::format("{}; {} pops have an unknown outcome", push.text(), excuses)});
    }
    if (missing.size() > excuses) found.insert(found.end(), missing.begin(), missing.end());
  }
  return found;
}

std::vector<Violation> CheckEmptyPops(const History& history, const Lists& lists) {
  std::vector<Violation> found;
  for (const auto& [key, remaining] : lists) {
    std::vector<Access> accesses = AccessesTo(key, history);
    std::erase_if(accesses, [](const Access& access) { return !access.attempt->done(); });
    std::unordered_map<std::string_view, std::chrono::nanoseconds> there_until;
    for (const std::string& item : remaining) there_until[item] = std::chrono::nanoseconds::max();
    for (const Access& pop : accesses) {
      if (!pop.appends()) there_until[pop.step->value] = pop.attempt->began;
    }
    for (const Access& pop : accesses) {
      if (!pop.step->value.empty()) continue;
      const auto missed = std::ranges::find_if(accesses, [&](const Access& push) {
        return push.appends() && push.attempt->ended < pop.attempt->began &&
               there_until[push.step->value] > pop.attempt->ended;
      });
      if (missed != accesses.end()) found.push_back({kStale, fmt::format("{} missed {}", pop.text(), missed->text())});
    }
  }
  return found;
}

std::vector<Violation> CheckLock(std::vector<Attempt> grants, std::chrono::nanoseconds lifetime) {
  std::vector<Violation> found;
  std::ranges::sort(grants, {}, &Attempt::began);
  for (auto first = grants.begin(); first != grants.end(); ++first) {
    for (auto second = first + 1; second != grants.end(); ++second) {
      // Whichever of the two came first, they cannot have been a lifetime apart.
      if (std::max(first->ended, second->ended) - first->began >= lifetime) continue;
      found.push_back({kEarly, fmt::format("the lock was given to connection {} at {} us and to connection {} at {} us",
                                           first->connection, first->ended.count() / 1000, second->connection,
                                           second->ended.count() / 1000)});
    }
  }
  return found;
}

}  // namespace ringcache::simulation
