// Replacements for the standard functions that catch errors, call back into a script, load code, or must give
// Redis's results or be faster than LuaJIT's.
#include <charconv>
#include <cmath>
#include <new>

#include "node/script/libraries.h"
#include "node/script/machine.h"
#include "node/script/source.h"

namespace ringcache::lua {
namespace {

constexpr int kFirstUpvalue = lua_upvalueindex(1);

// Calls the function at index 2, with the handler at index 1 if asked, and leaves the status in the handler's place.
bool CallProtected(lua_State* lua, bool with_handler) {
  const Machine& machine = Machine::Of(lua);
  machine.CheckStack(lua);
  const bool ok = lua_pcall(lua, lua_gettop(lua) - 2, LUA_MULTRET, with_handler ? 1 : 0) == 0;
  machine.RaiseIfAborted(lua);
  lua_pushboolean(lua, ok ? 1 : 0);
  lua_replace(lua, 1);
  return ok;
}

// As in Redis, this turns the error of a redis.call into its text.
int Pcall(lua_State* lua) {
  luaL_checkany(lua, 1);
  lua_pushnil(lua);
  lua_insert(lua, 1);
  if (!CallProtected(lua, false) && lua_istable(lua, 2)) {
    PushField(lua, 2, "err");
    lua_remove(lua, lua_isstring(lua, 3) != 0 ? 2 : 3);
  }
  return lua_gettop(lua);
}

// A handler for an error from the hook would run with the hook off, and could not be stopped.
int HandleError(lua_State* lua) {
  const Machine& machine = Machine::Of(lua);
  if (machine.aborted() || machine.StackIsLow()) return 1;
  lua_pushvalue(lua, kFirstUpvalue);
  lua_insert(lua, 1);
  lua_call(lua, 1, 1);
  return 1;
}

int Xpcall(lua_State* lua) {
  luaL_checkany(lua, 2);
  lua_settop(lua, 2);
  lua_pushcclosure(lua, HandleError, 1);
  lua_insert(lua, 1);
  CallProtected(lua, true);
  return lua_gettop(lua);
}

// The upvalue is Lua's coroutine.resume.
int Resume(lua_State* lua) {
  lua_State* const coroutine = lua_tothread(lua, 1);
  luaL_argcheck(lua, coroutine != nullptr, 1, "coroutine expected");
  Machine& machine = Machine::Of(lua);
  machine.CheckStack(lua);
  lua_pushvalue(lua, kFirstUpvalue);
  lua_insert(lua, 1);
  {
    const auto running = machine.SwitchTo(coroutine);
    lua_call(lua, lua_gettop(lua) - 1, LUA_MULTRET);
  }
  machine.RaiseIfAborted(lua);
  return lua_gettop(lua);
}

// The upvalue's code runs in our frame, so that its errors name the script's call.
int CallWithStackCheck(lua_State* lua) {
  Machine::Of(lua).CheckStack(lua);
  return lua_tocfunction(lua, kFirstUpvalue)(lua);
}

int WithStackCheck(lua_State* lua) {
  luaL_argcheck(lua, lua_tocfunction(lua, 1) != nullptr, 1, "C function expected");
  lua_pushcclosure(lua, CallWithStackCheck, 1);
  return 1;
}

int Compile(lua_State* lua) {
  const std::string_view source = TextArgument(lua, 1);
  Machine::Of(lua).CheckRoom(lua, 2 * source.size());
  if (PushChunk(lua, source, luaL_optstring(lua, 2, source.data()))) return 1;
  lua_pushnil(lua);
  lua_insert(lua, -2);
  return 2;
}

// Scripts get every number as text, and LuaJIT is slow to read a long one. The upvalue is Lua's tonumber.
int ToNumber(lua_State* lua) {
  luaL_checkany(lua, 1);
  if (lua_gettop(lua) > 1) {
    lua_pushvalue(lua, kFirstUpvalue);
    lua_insert(lua, 1);
    lua_call(lua, lua_gettop(lua) - 1, 1);
    return 1;
  }
  double number = 0;
  bool valid = false;
  if (lua_type(lua, 1) == LUA_TSTRING) {
    const std::string_view text = TextAt(lua, 1);
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    valid = error == std::errc() && end == text.data() + text.size() && !std::isnan(number);
  }
  if (!valid) {
    int converted = 0;
    number = lua_tonumberx(lua, 1, &converted);
    valid = converted != 0;
  }
  if (valid) {
    lua_pushnumber(lua, number);
  } else {
    lua_pushnil(lua);
  }
  return 1;
}

int RefuseWrite(lua_State* lua) { Raise(lua, Error::kLuaReadOnly); }
int RefuseRawWrite(lua_State* lua) { RaiseTable(lua, Error::kLuaReadOnly); }

int RefuseRead(lua_State* lua) {
  if (lua_isstring(lua, 2) == 0) Raise(lua, Error::kLuaGlobalName);
  Raise(lua, Error::kLuaNoGlobal, TextAt(lua, 2));
}

// Redis draws from POSIX's rand48 sequence, which goes on from one script to the next.
struct Rand48 {
  uint64_t state = 0x1234abcd330e;

  void Seed(uint32_t seed) { state = uint64_t{seed} << 16 | 0x330e; }
  double Next() {
    state = (state * 0x5deece66d + 0xb) & 0xffffffffffff;
    return static_cast<double>((state >> 17) % INT32_MAX) / INT32_MAX;
  }
};

Rand48& GeneratorOf(lua_State* lua) { return *static_cast<Rand48*>(lua_touserdata(lua, kFirstUpvalue)); }

int Random(lua_State* lua) {
  const double fraction = GeneratorOf(lua).Next();
  const int count = lua_gettop(lua);
  if (count > 2) Raise(lua, Error::kLuaArity);
  if (count == 0) {
    lua_pushnumber(lua, fraction);
    return 1;
  }
  const double low = count == 2 ? luaL_checkint(lua, 1) : 1;
  const double high = luaL_checkint(lua, count);
  luaL_argcheck(lua, low <= high, count, "interval is empty");
  lua_pushnumber(lua, std::floor(fraction * (high - low + 1)) + low);
  return 1;
}

int RandomSeed(lua_State* lua) {
  GeneratorOf(lua).Seed(static_cast<uint32_t>(Truncate(luaL_checknumber(lua, 1))));
  return 0;
}

}  // namespace

bool PushChunk(lua_State* lua, std::string_view source, const char* name) {
  const AdaptedSource adapted = Adapt(source);
  if (!adapted.foreign_number.empty()) {
    const std::string message = Describe(Error::kLuaMalformedNumber, adapted.foreign_number);
    const char* const place = name[0] == '@' ? name + 1 : "[string]";
    Push(lua, fmt::format("{}:{}: {}", place, adapted.foreign_number_line, message.substr(kErrorCode.size())));
    return false;
  }
  const bool ok = luaL_loadbufferx(lua, adapted.text.data(), adapted.text.size(), name, "t") == 0;
  Machine::Of(lua).RaiseIfAborted(lua);
  return ok;
}

int OpenGuards(lua_State* lua) {
  lua_newtable(lua);
  SetFunctions(lua, {{"pcall", Pcall},
                     {"xpcall", Xpcall},
                     {"with_stack_check", WithStackCheck},
                     {"compile", Compile},
                     {"refuse_write", RefuseWrite},
                     {"refuse_raw_write", RefuseRawWrite},
                     {"refuse_read", RefuseRead}});

  lua_getglobal(lua, "coroutine");
  lua_getfield(lua, -1, "resume");
  lua_pushcclosure(lua, Resume, 1);
  lua_setfield(lua, -3, "resume");
  lua_pop(lua, 1);

  lua_getglobal(lua, "tonumber");
  lua_pushcclosure(lua, ToNumber, 1);
  lua_setfield(lua, -2, "tonumber");

  static constexpr luaL_Reg kRandom[] = {{"random", Random}, {"randomseed", RandomSeed}, {nullptr, nullptr}};
  new (lua_newuserdata(lua, sizeof(Rand48))) Rand48;
  luaL_setfuncs(lua, kRandom, 1);
  return 1;
}

}  // namespace ringcache::lua
