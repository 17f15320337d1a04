// Applies effects: from the disk, from a primary, or from the source of a move. Nobody hears of the changes, none is
// refused or evicts anything, and the journal does not record them. Effects that make no sense throw.
#pragma once

#include <array>
#include <vector>

#include "common/commands/request_batch.h"
#include "node/journal/effect.h"
#include "node/store/memory_limit.h"

namespace ringcache {

class Engine;

class Replayer {
 public:
  explicit Replayer(Engine& engine);

  // Only between commands.
  void Apply(std::string_view effects);

 private:
  struct Step {
    Effect effect;
    const Command* command;
    size_t first_word;
    size_t words;
  };

  void Prepare(const Effect& effect);
  void Run(const Step& step);

  Engine& engine_;
  Keyspace& keyspace_;
  MemoryLimit no_limit_{keyspace_};
  std::vector<Step> steps_;
  std::vector<std::string_view> words_;
  Buffer replies_;
};

}  // namespace ringcache
