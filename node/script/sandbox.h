// The globals that scripts and functions see, and how they are kept the same for each.
//
// Lua has no read-only tables, so a script gets empty proxies that read through to the real ones, and the functions
// that ignore metatables know about them. Settings that a script may change last until Restore.
#pragma once

#include <array>
#include <cstdint>

#include "node/script/machine.h"
#include "node/script/redis_api.h"

namespace ringcache::lua {

class Sandbox {
 public:
  Sandbox(Machine& machine, RedisApi& redis);

  // These give the chunk on top its globals.
  void EncloseScript() const;
  void EncloseLibrary() const;

  // While a library loads, functions see nothing but a small `redis`.
  void SetLoading(bool loading) const;

  // Pops KEYS and ARGV.
  void SetArguments() const;

  void Restore() {
    if (settings_changed_) [[unlikely]]
      RestoreSettings();
  }

 private:
  // What the prelude returns, in order.
  enum Export : uint8_t {
    kScriptEnvironment,
    kFunctionEnvironment,
    kScriptGlobals,
    kKeysName,
    kArgumentsName,
    kSetLoading,
    kRestoreSettings,
    kExports
  };

  static int MarkChanged(lua_State* lua);
  void PushExport(Export which) const { lua_rawgeti(lua_, LUA_REGISTRYINDEX, exports_[which]); }
  void RestoreSettings();

  Machine& machine_;
  lua_State* lua_;
  std::array<int, kExports> exports_{};
  bool settings_changed_ = false;
};

}  // namespace ringcache::lua
