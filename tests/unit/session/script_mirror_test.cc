#include "router/routing/script_mirror.h"

#include <gtest/gtest.h>

#include "common/base/digest.h"

namespace ringcache {
namespace {

TEST(ScriptMirror, ALoopThatLagsNeitherUndoesAFlushNorRepeatsIt) {
  ScriptMirror mirror;
  EXPECT_TRUE(mirror.Learn({}, "old"));
  mirror.Follow({.version = 5, .flushed_at = 5}, {});
  EXPECT_TRUE(mirror.Learn({.flushed_at = 5}, "new"));
  EXPECT_FALSE(mirror.Learn({.stored = link::Bool::kTrue}, "old"));
  mirror.Follow({.version = 5, .flushed_at = 5}, {});
  mirror.Follow({.version = 6, .flushed_at = 5}, {});
  EXPECT_FALSE(mirror.Has(Sha1Hex("old")));
  EXPECT_TRUE(mirror.Has(Sha1Hex("new")));
}

TEST(ScriptMirror, TheOldestGoFirstAndLoadedScriptsLast) {
  const auto large = [](char letter) { return std::string(4 << 20, letter); };
  ScriptMirror mirror;
  mirror.Learn({}, large('a'));
  mirror.Learn({.loaded = link::Bool::kTrue}, large('a'));
  for (char letter = 'b'; letter <= 'j'; ++letter) mirror.Learn({}, large(letter));
  std::string kept;
  for (char letter = 'a'; letter <= 'j'; ++letter) kept.append(mirror.Has(Sha1Hex(large(letter))) ? 1 : 0, letter);
  EXPECT_EQ(kept, "adefghij");
}

}  // namespace
}  // namespace ringcache
