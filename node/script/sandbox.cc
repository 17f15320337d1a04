#include "node/script/sandbox.h"

#include <stdexcept>

#include "node/script/libraries.h"

namespace ringcache::lua {
namespace {

// Runs once, among the real globals, which no script ever sees. Its wrappers end in tail calls, so that an error in
// the wrapped function names the script's line.
constexpr std::string_view kPrelude = R"lua(
local guards, redis, cjson, cmsgpack, struct, mark_changed = ...
local next, pairs, rawget, rawset, setmetatable, setfenv = next, pairs, rawget, rawset, setmetatable, setfenv
local type, error, insert, concat, create = type, error, table.insert, table.concat, coroutine.create

local function pick(from, names, into)
  into = into or {}
  for name in names:gmatch('%S+') do into[name] = assert(from[name], name) end
  return into
end

local behind = {} -- the real table of each proxy
local function read_only(real, shown_metatable)
  local meta = {__index = real, __newindex = guards.refuse_write, __metatable = shown_metatable or false}
  local proxy = setmetatable({}, meta)
  behind[proxy] = real
  return proxy, meta
end

local function strict(real) return setmetatable(real, {__index = guards.refuse_read}) end

local function writing(write)
  return function(t, ...)
    if behind[t] then guards.refuse_raw_write() end
    return write(t, ...)
  end
end

local function setting(set)
  return function(...)
    mark_changed()
    return set(...)
  end
end

local base = pick(_G, [[_VERSION assert error gcinfo getmetatable ipairs rawequal select tostring type unpack]],
                  pick(guards, 'pcall xpcall tonumber'))
base.rawset, base.setmetatable, base.collectgarbage = writing(rawset), writing(setmetatable), setting(collectgarbage)
function base.rawget(t, key) return rawget(behind[t] or t, key) end
function base.next(t, key) return next(behind[t] or t, key) end
function base.pairs(t)
  if behind[t] then return base.next, t, nil end
  return pairs(t)
end

local strings = pick(string, 'byte char find gmatch len lower match rep reverse sub upper')
strings.format, strings.gsub = guards.with_stack_check(string.format), guards.with_stack_check(string.gsub)
strings.gfind = string.gmatch
base.string = read_only(strings)
local string_meta = getmetatable('')
string_meta.__index, string_meta.__metatable = strings, read_only({__index = base.string})

base.table = read_only(pick(table, 'concat foreach foreachi getn maxn remove',
                            {insert = writing(insert), sort = guards.with_stack_check(table.sort)}))
base.math = read_only(pick(math, [[abs acos asin atan atan2 ceil cos cosh deg exp floor fmod frexp huge ldexp log log10
                                   max min modf pi pow rad sin sinh sqrt tan tanh]],
                           pick(guards, 'random randomseed', {mod = math.fmod})))

local function results(ok, ...)
  if ok then return ... end
  error((...), 2)
end
local function wrap(body)
  local thread = create(body)
  return function(...) return results(guards.resume(thread, ...)) end
end
base.coroutine = read_only(pick(coroutine, 'create running status yield', {resume = guards.resume, wrap = wrap}))

local json_defaults = {}
for name, set in pairs(cjson) do
  if name:find('^..code_') then
    json_defaults[set] = {set()}
    cjson[name] = setting(set)
  end
end
local function restore_settings()
  for set, values in pairs(json_defaults) do set(unpack(values)) end
end
base.bit, base.cjson = read_only(bit), read_only(cjson)
base.cmsgpack, base.struct = read_only(cmsgpack), read_only(struct)

local function read_all(reader)
  local pieces = {}
  for piece in reader do
    if piece == '' then break end
    pieces[#pieces + 1] = piece
  end
  return concat(pieces)
end

local function environment(redis_names)
  local globals = {redis = read_only(pick(redis, redis_names))}
  for name, value in pairs(base) do globals[name] = value end
  local proxy, meta = read_only(strict(globals), (read_only({})))
  globals._G = proxy

  local function loadstring(source, name)
    local chunk, message = guards.compile(source, name)
    if chunk then return setfenv(chunk, proxy) end
    return nil, message
  end
  globals.loadstring = loadstring
  function globals.load(reader, name)
    if type(reader) ~= 'function' then
      error("bad argument #1 to 'load' (function expected, got " .. type(reader) .. ')', 2)
    end
    local ok, source = guards.pcall(read_all, reader)
    if ok then return loadstring(source, name or '=(load)') end
    return nil, source
  end
  return proxy, globals, meta
end

local always = 'log LOG_DEBUG LOG_VERBOSE LOG_NOTICE LOG_WARNING REDIS_VERSION REDIS_VERSION_NUM '
local running = always .. [[call pcall acl_check_cmd error_reply status_reply sha1hex setresp set_repl
                            REPL_NONE REPL_AOF REPL_REPLICA REPL_SLAVE REPL_ALL ]]
local scripts, script_globals = environment(running .. 'replicate_commands breakpoint debug')
local functions, function_globals, function_meta = environment(running)
local loading_globals = strict({redis = read_only(strict(pick(redis, always .. 'register_function')))})
local function set_loading(loading) function_meta.__index = loading and loading_globals or function_globals end

return scripts, functions, script_globals, 'KEYS', 'ARGV', set_loading, restore_settings
)lua";

}  // namespace

Sandbox::Sandbox(Machine& machine, RedisApi& redis) : machine_(machine), lua_(machine.lua()) {
  const auto open = [&](lua_CFunction library, int results) {
    lua_pushcfunction(lua_, library);
    lua_call(lua_, 0, results);
  };
  const bool ok = machine.Protect([&] {
    for (const lua_CFunction library : {luaopen_base, luaopen_table, luaopen_string, luaopen_math, luaopen_bit}) {
      open(library, 0);
    }
    if (!PushChunk(lua_, kPrelude, "=sandbox")) Throw(lua_);
    open(OpenGuards, 1);
    redis.Open(lua_);
    for (const lua_CFunction library : {OpenJson, OpenMessagePack, OpenStruct}) open(library, 1);
    lua_pushlightuserdata(lua_, this);
    lua_pushcclosure(lua_, MarkChanged, 1);
    lua_call(lua_, lua_gettop(lua_) - 1, kExports);
    for (int i = kExports - 1; i >= 0; --i) exports_[i] = luaL_ref(lua_, LUA_REGISTRYINDEX);
  });
  if (!ok) throw std::runtime_error("cannot set up Lua: " + machine.failure().text);
}

void Sandbox::EncloseScript() const {
  PushExport(kScriptEnvironment);
  lua_setfenv(lua_, -2);
}

void Sandbox::EncloseLibrary() const {
  PushExport(kFunctionEnvironment);
  lua_setfenv(lua_, -2);
}

void Sandbox::SetLoading(bool loading) const {
  PushExport(kSetLoading);
  lua_pushboolean(lua_, loading ? 1 : 0);
  lua_call(lua_, 1, 0);
}

void Sandbox::SetArguments() const {
  PushExport(kScriptGlobals);
  PushExport(kKeysName);
  lua_pushvalue(lua_, -4);
  lua_rawset(lua_, -3);
  PushExport(kArgumentsName);
  lua_pushvalue(lua_, -3);
  lua_rawset(lua_, -3);
  lua_pop(lua_, 3);
}

int Sandbox::MarkChanged(lua_State* lua) {
  static_cast<Sandbox*>(lua_touserdata(lua, lua_upvalueindex(1)))->settings_changed_ = true;
  return 0;
}

void Sandbox::RestoreSettings() {
  settings_changed_ = false;
  machine_.ResetCollector();
  PushExport(kRestoreSettings);
  lua_call(lua_, 0, 0);
}

}  // namespace ringcache::lua
