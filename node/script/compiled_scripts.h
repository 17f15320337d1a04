// The compiled scripts, by SHA-1. Past a bound on their memory the least recently used go, but never the newest.
#pragma once

#include <algorithm>
#include <list>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "node/script/interpreter.h"
#include "node/script/stack.h"

namespace ringcache::lua {

class CompiledScripts {
 public:
  explicit CompiledScripts(lua_State* lua) : lua_(lua) {}

  size_t bytes() const { return bytes_; }
  void set_limit(size_t bytes) { limit_ = std::clamp(bytes, kMinBytes, kMaxBytes); }

  const Program* Find(std::string_view sha) {
    const auto found = by_sha_.find(sha);
    if (found == by_sha_.end()) return nullptr;
    by_use_.splice(by_use_.begin(), by_use_, found->second);
    return &found->second->program;
  }

  // Takes over the reference of a script that is not here yet.
  const Program* Add(Program program, size_t bytes) {
    for (bytes_ += bytes; bytes_ > limit_ && !by_use_.empty();) DropOldest();
    by_use_.push_front({std::move(program), bytes});
    by_sha_.emplace(by_use_.front().program.name, by_use_.begin());
    return &by_use_.front().program;
  }

  void Clear() {
    while (!by_use_.empty()) DropOldest();
  }

 private:
  static constexpr size_t kMinBytes = 4 << 20;  // the scripts of one transaction must fit together
  static constexpr size_t kMaxBytes = 32 << 20;

  struct Script {
    Program program;
    size_t bytes;
  };

  void DropOldest() {
    const Script& oldest = by_use_.back();
    bytes_ -= oldest.bytes;
    luaL_unref(lua_, LUA_REGISTRYINDEX, oldest.program.reference);
    by_sha_.erase(oldest.program.name);
    by_use_.pop_back();
  }

  lua_State* lua_;
  std::list<Script> by_use_;
  std::unordered_map<std::string_view, std::list<Script>::iterator> by_sha_;
  size_t bytes_ = 0;
  size_t limit_ = kMaxBytes;
};

}  // namespace ringcache::lua
