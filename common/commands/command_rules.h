// The commands that one selector of an ACL user allows, and the rules, such as "+@read" or "-del", that build that set.
#pragma once

#include <bitset>
#include <string>
#include <string_view>
#include <vector>

#include "common/commands/request_batch.h"

namespace ringcache {

inline constexpr std::string_view kRuleSyntaxFault = "Syntax error";

// A new one allows nothing.
class CommandRules {
 public:
  // `name` is a rule in lower case, without its sign. Returns what is wrong with it, or nothing.
  std::string_view Change(std::string_view name, bool allow);

  // Allows every command, or none.
  void Reset(bool allow);

  // Rules that make a new object equal to this one.
  std::string Describe() const;

  bool Allows(const Request& request) const;
  bool allows_all() const { return commands_.all(); }

 private:
  // The older way to allow part of a command: "+select|0".
  struct FirstArgument {
    CommandId command;
    std::string word;
  };

  std::string_view AllowFirstArgument(std::string_view name);
  void SetCommand(const Command& command, bool allow);

  std::bitset<kCommandCount> commands_;
  std::vector<FirstArgument> first_arguments_;
  bool starts_from_all_ = false;
  std::vector<std::string> rules_;  // since the latest +@all or -@all
};

}  // namespace ringcache
