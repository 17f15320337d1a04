// What is read from a script's text before Lua gets it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/resp/reply.h"
#include "node/script/interpreter.h"

namespace ringcache::lua {

// Returns false if there is no flag of that name.
bool SetFlag(ScriptFlags& flags, std::string_view name);

// For libraries and functions.
bool IsValidName(std::string_view name);

// These check the size and read the "#!" line. On failure they write the error.
std::optional<ScriptFlags> ReadScriptHeader(std::string_view source, Reply& reply);
std::optional<std::string> ReadLibraryName(std::string_view source, Reply& reply);

// Drops the "#!" line but keeps its newline, so that errors have the right line numbers.
std::string_view WithoutHeader(std::string_view source);

// Closes gaps between LuaJIT and Lua 5.1.
struct AdaptedSource {
  // With 5.1's escapes only, and with `return redis.call(...)` and its like made ordinary calls: as tail calls, their
  // errors would have no line.
  std::string text;

  // The first literal such as 1LL or 2i, for which LuaJIT would load its FFI.
  std::string_view foreign_number;
  int foreign_number_line = 0;
};
AdaptedSource Adapt(std::string_view source);

}  // namespace ringcache::lua
