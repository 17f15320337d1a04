// What clients did and were told, as plain values, and what the checkers can find wrong with it.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ringcache::simulation {

enum class Outcome : uint8_t {
  kDone,
  kRefused,  // the client was told that it was not executed
  kUnknown,  // the client was told so, or its connection ended
};

// One request: a command, a script or a transaction. Its times are true times, and not any machine's.
struct Attempt {
  uint64_t connection = 0;
  std::chrono::nanoseconds began{};
  std::chrono::nanoseconds ended{};
  Outcome outcome = Outcome::kDone;

  bool done() const { return outcome == Outcome::kDone; }
};

// One access to a list. Every value is written once at most.
struct Step {
  enum class Kind : uint8_t { kAppend, kReadLast, kPop };

  Kind kind;
  std::string key;
  std::string value;    // what it appended, or what it was given; empty for nil
  uint64_t length = 0;  // the reply to an append
};

// Its steps are atomic, and in order.
struct Operation {
  Attempt attempt;
  std::vector<Step> steps;
};

// Each connection's operations are in the order in which they were sent.
using History = std::vector<Operation>;

struct Violation {
  std::string_view kind;
  std::string detail;
  std::string key;  // only if it is about one step
};

// The kinds of violation.
inline constexpr std::string_view kLost = "lost";                   // acknowledged, and not there
inline constexpr std::string_view kDuplicated = "duplicated";       // there twice
inline constexpr std::string_view kPhantom = "phantom";             // there, though refused or never sent
inline constexpr std::string_view kDirty = "dirty";                 // a read saw what did not last
inline constexpr std::string_view kMisreported = "misreported";     // an append's reply is not its place
inline constexpr std::string_view kReordered = "reordered";         // an append took effect before what preceded it
inline constexpr std::string_view kStale = "stale";                 // a read missed what preceded it
inline constexpr std::string_view kTorn = "torn";                   // only a part of a transaction or a value is there
inline constexpr std::string_view kEarly = "early";                 // a key expired before its time
inline constexpr std::string_view kCycle = "cycle";                 // no order of the transactions explains the replies
inline constexpr std::string_view kNotConserved = "not conserved";  // a move between keys has changed their total

// For messages.
std::string Describe(const Attempt& attempt, const Step& step);

}  // namespace ringcache::simulation
