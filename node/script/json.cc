// lua-cjson, kept within the machine's limits. It takes its buffers from malloc, ends the process if that fails, and
// leaks them if the VM raises. So each call is first checked to fit, and the allocator then grants it everything.
#include <algorithm>

#include "node/script/libraries.h"
#include "node/script/machine.h"

extern "C" int luaopen_cjson(lua_State* lua);

namespace ringcache::lua {
namespace {

// Our closures run cjson's code in their own frame. It looks for its settings in the first upvalue.
constexpr int kOriginal = lua_upvalueindex(2);
constexpr int kSparseSettings = lua_upvalueindex(3);

int CallOriginal(lua_State* lua) {
  const auto unrefused = Machine::Of(lua).RefuseNothing();
  return lua_tocfunction(lua, kOriginal)(lua);
}

// Whether cjson would write an array with so many holes, or else refuse it or make it an object.
bool FillsHoles(lua_State* lua, double items, double last) {
  lua_pushvalue(lua, kSparseSettings);
  lua_call(lua, 0, 3);
  const double ratio = lua_tonumber(lua, -2);
  const double safe = lua_tonumber(lua, -1);
  lua_pop(lua, 3);
  return ratio == 0 || last <= items * ratio || last <= safe;
}

size_t EncodedSize(std::string_view text) {
  constexpr size_t kLongestEscape = sizeof("\\u0000") - 1;
  size_t size = text.size();
  for (const unsigned char c : text) {
    size += c < ' ' || c == 0x7f ? kLongestEscape - 1 : static_cast<size_t>(c == '"' || c == '\\' || c == '/');
  }
  return size;
}

// Adds the most that the value at `index` may take as JSON.
void Measure(lua_State* lua, int index, int depth, size_t& bytes) {
  constexpr size_t kPerNumber = 24;
  constexpr size_t kPerOther = sizeof("false");
  const int type = lua_type(lua, index);
  bytes += type == LUA_TNUMBER ? kPerNumber : kPerOther;
  if (type == LUA_TSTRING) {
    bytes += EncodedSize(TextAt(lua, index));
    Machine::Of(lua).CheckRoom(lua, kBufferCopies * bytes);
  }
  if (type != LUA_TTABLE) return;
  if (depth > kMaxDepth) Raise(lua, Error::kLuaJsonTooDeep, depth);
  luaL_checkstack(lua, 6, nullptr);
  double items = 0;
  double last = 0;
  size_t numbered = 0;
  bool array = true;
  for (lua_pushnil(lua); lua_next(lua, -2) != 0; lua_pop(lua, 1)) {
    ++items;
    if (lua_type(lua, -2) == LUA_TNUMBER) {
      last = std::max(last, lua_tonumber(lua, -2));
      ++numbered;
    } else {
      array = false;
      if (!lua_istable(lua, -2)) Measure(lua, -2, depth, bytes);
    }
    Measure(lua, -1, depth + 1, bytes);
  }
  last = std::min<double>(last, INT32_MAX);
  if (array && last > items && FillsHoles(lua, items, last)) bytes += sizeof("null") * static_cast<size_t>(last);
  if (!array || last != items) bytes += kPerNumber * numbered;  // as an object's keys
  Machine::Of(lua).CheckRoom(lua, kBufferCopies * bytes);
}

int Encode(lua_State* lua) {
  size_t bytes = 0;
  if (lua_gettop(lua) == 1) Measure(lua, -1, 1, bytes);
  Machine::Of(lua).CheckRoom(lua, kBufferCopies * bytes);
  return CallOriginal(lua);
}

int Decode(lua_State* lua) {
  constexpr size_t kPerMark = 64;  // an empty table, or a slot and a short string
  Machine& machine = Machine::Of(lua);
  const std::string_view text = TextAt(lua, 1);
  if (!machine.HasRoom(kPerMark * text.size())) {
    const size_t marks =
        std::ranges::count_if(text, [](char c) { return c == '[' || c == '{' || c == ',' || c == ':'; });
    machine.CheckRoom(lua, 2 * text.size() + kPerMark * marks);
  }
  return CallOriginal(lua);
}

int SetMaxDepth(lua_State* lua) {
  if (lua_tonumber(lua, 1) > kMaxDepth) {
    lua_pushinteger(lua, kMaxDepth);
    lua_replace(lua, 1);
  }
  return CallOriginal(lua);
}

// A kept buffer would stay at its largest size, uncounted.
int KeepBuffer(lua_State* lua) {
  lua_settop(lua, 0);
  lua_pushboolean(lua, 0);
  return CallOriginal(lua);
}

void Interpose(lua_State* lua, const char* name, lua_CFunction function) {
  lua_getfield(lua, -1, name);
  lua_getupvalue(lua, -1, 1);
  lua_insert(lua, -2);
  lua_getfield(lua, -3, "encode_sparse_array");
  lua_pushcclosure(lua, function, 3);
  lua_setfield(lua, -2, name);
}

}  // namespace

int OpenJson(lua_State* lua) {
  const auto unrefused = Machine::Of(lua).RefuseNothing();
  luaopen_cjson(lua);
  Interpose(lua, "encode", Encode);
  Interpose(lua, "decode", Decode);
  Interpose(lua, "encode_max_depth", SetMaxDepth);
  Interpose(lua, "decode_max_depth", SetMaxDepth);
  Interpose(lua, "encode_keep_buffer", KeepBuffer);
  SetFunctions(lua, {{"new", OpenJson}});
  lua_getfield(lua, -1, "encode_keep_buffer");
  lua_call(lua, 0, 0);
  return 1;
}

}  // namespace ringcache::lua
