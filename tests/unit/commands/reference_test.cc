// The tables of docs/commands.md are made from the command table. `./dev docs` writes them, and this checks them.
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <string>

#include "common/base/files.h"
#include "common/commands/command.h"

namespace ringcache {
namespace {

std::string_view RouteText(const Command& command) {
  switch (command.route) {
    case Route::kSession: return "router";
    case Route::kOneSlot:
      if (command.id == CommandId::kExec || command.Has(kReachesFurther)) return "any slots";
      if (command.keys.empty()) return "any shard";
      if (command.keys.single()) return "slot";
      return command.Has(kRunsScripts) ? "same slot" : "any slots";
    case Route::kByChannel: return "channel";
    case Route::kSplitSum:
    case Route::kSplitOk:
    case Route::kSplitValues: return "any slots";
    case Route::kEverySum:
    case Route::kEveryOk:
    case Route::kEveryJoin:
    case Route::kEveryPick: return "database";
    case Route::kCursor: return "cursor";
    case Route::kAllDatabases:
    case Route::kEveryLeast:
    case Route::kEveryShard: return "every shard";
    case Route::kFunctionsHome: break;
  }
  return "home";
}

std::string Tables() {
  std::map<std::string_view, std::map<std::string, const Command*>> groups;
  for (const Command& command : AllCommands()) {
    if (command.Has(kContainer) || command.name.ends_with("|help")) continue;
    std::string name = ToUpper(command.name);
    if (command.name_words == 2) name[name.find('|')] = ' ';
    groups[command.group][name] = &command;
  }
  std::string text;
  for (const auto& [group, commands] : groups) {
    text += fmt::format("\n### {}\n\n| Command | Route | |\n|---|---|---|\n", group);
    for (const auto& [name, command] : commands)
      text += fmt::format("| {} | {} | {} |\n", name, RouteText(*command), command->summary);
  }
  return text;
}

TEST(ReferenceTest, ThePageListsTheCommandTable) {
  constexpr std::string_view kMark = "<!-- From here on, ./dev docs writes this page. -->\n";
  const std::string path = DOCS "/commands.md";
  const std::string page = ReadFile(path).value();
  ASSERT_NE(page.find(kMark), std::string::npos);
  const std::string expected = page.substr(0, page.find(kMark) + kMark.size()) + Tables();
  if (std::getenv("REWRITE_DOCS") != nullptr) std::ofstream(path) << expected;  // NOLINT(concurrency-mt-unsafe)
  EXPECT_TRUE(ReadFile(path) == expected) << "run ./dev docs";
}

}  // namespace
}  // namespace ringcache
