#include "node/script/machine.h"

#include <algorithm>
#include <new>

namespace ringcache::lua {
namespace {

constexpr int kHookInterval = 100'000;
constexpr size_t kAlarmMemory = kMaxMemory + kMaxMemory / 4;
constexpr size_t kRefusedMemory = 2 * kMaxMemory;

// Every run may take this much, so that small scripts work however full the node is.
constexpr size_t kLeastRoom = 1 << 20;

// A run whose live objects leave less than this share of its room free would do little but collect.
constexpr size_t kRoomPerLeastFree = 8;

// Of a 1 MiB stack. The rest is for what is bounded by other means: the parser, the codecs and the host's commands.
constexpr size_t kMaxStack = 512 << 10;

// The collector starts a cycle when the heap has doubled. This block, which costs nothing to mark, keeps a nearly
// empty heap from being marked every hundred runs.
constexpr size_t kBallast = 192 << 10;

// What stays at the bottom of the main stack.
constexpr int kErrorHandler = 1;
constexpr int kBodyCaller = 2;

uintptr_t StackPosition() { return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)); }

int CurrentLine(lua_State* lua) {
  constexpr int kMaxLevels = 16;
  lua_Debug frame;
  for (int level = 0; level < kMaxLevels && lua_getstack(lua, level, &frame) != 0; ++level) {
    lua_getinfo(lua, "Sl", &frame);
    if (std::string_view(frame.source).starts_with("@user_")) return frame.currentline;
  }
  return 0;
}

// Of the error value on top. Only a table's message starts with an error code.
std::string_view ErrorMessage(lua_State* lua) {
  if (lua_istable(lua, -1)) {
    PushField(lua, -1, "err");
    return lua_isstring(lua, -1) != 0 ? TextAt(lua, -1) : ErrorText(Error::kLuaUnknownError);
  }
  if (lua_isboolean(lua, -1)) return lua_toboolean(lua, -1) != 0 ? "true" : "false";
  return lua_isstring(lua, -1) != 0 ? TextAt(lua, -1) : luaL_typename(lua, -1);
}

}  // namespace

// The JIT compiler stays off, because only opening the jit library turns it on.
Machine::Machine() {
  main_ = running_ = lua_newstate(Allocate, this);
  if (main_ == nullptr) throw std::bad_alloc();
  lua_pushcfunction(main_, OnError);
  lua_pushcfunction(main_, CallBody);
  lua_newuserdata(main_, kBallast);
  ResetCollector();
  HookAfter(kHookInterval);
}

void* Machine::Allocate(void* self, void* block, size_t old_size, size_t size) {
  Machine& machine = *static_cast<Machine*>(self);
  if (size == 0) {
    if (block != nullptr) machine.blocks_.Free(block, old_size);
    machine.used_ -= old_size;
    return nullptr;
  }
  if (size > old_size) {
    const size_t growth = size - old_size;
    machine.ever_allocated_ += growth;
    if (machine.ever_allocated_ - machine.asked_at_ > kAllocatedPerUpdate && !machine.Admit(size)) [[unlikely]]
      return nullptr;
  }
  block = block == nullptr ? machine.blocks_.Allocate(size) : machine.blocks_.Resize(block, old_size, size);
  if (block != nullptr) machine.used_ += size - old_size;
  return block;
}

void Machine::UpdateLimit(size_t buffer_bytes) {
  const size_t allocated = buffer_bytes + ever_allocated_ - std::exchange(asked_at_, ever_allocated_);
  const size_t spare = memory_ != nullptr ? std::min(memory_->SpareMemory(allocated), kRefusedMemory) : kRefusedMemory;
  limit_ = std::min(std::max(used_ + spare, least_limit_), kRefusedMemory);
}

void Machine::AbortForMemory() { abort_ = limit_ > kMaxMemory ? Error::kLuaOutOfMemory : Error::kOomScript; }

// A block that grows counts in full, since the old one is held until it has been copied.
bool Machine::Admit(size_t size) {
  UpdateLimit();
  if (host_ != nullptr && used_ + size > std::min((collected_ + limit_) / 2, kAlarmMemory)) {
    memory_alarm_ = true;
    HookAfter(1);
  }
  if (!refusing_ || used_ + size <= limit_) return true;
  AbortForMemory();
  // LuaJIT before 2023 now writes its message at the top of the stack. While bytecode runs that pointer is stale, and
  // may be at a live frame's link. Pushing index 0 copies a slot onto itself, so this only moves the pointer.
  while (lua_gettop(running_) < 0) lua_pushvalue(running_, 0);
  return false;
}

void Machine::MakeRoom(lua_State* lua, size_t bytes) {
  reported_buffer_ = std::max(kAllocatedPerUpdate, bytes + bytes / 8);
  UpdateLimit(bytes);
  if (!HasRoom(bytes)) CollectDuringRun();
  if (!HasRoom(bytes)) AbortForMemory();
  RaiseIfAborted(lua);
}

void Machine::CollectDuringRun() {
  {
    const auto unrefused = RefuseNothing();  // the collector allocates when it shrinks its own tables
    lua_gc(running_, LUA_GCCOLLECT, 0);
  }
  collected_ = used_;
  UpdateLimit();
}

void Machine::HookAfter(int instructions) { lua_sethook(main_, OnCount, LUA_MASKCOUNT, instructions); }

void Machine::OnCount(lua_State* lua, lua_Debug* /*event*/) {
  Machine& machine = Of(lua);
  machine.RaiseIfAborted(lua);
  if (machine.host_ == nullptr) return;
  if (machine.memory_alarm_) {
    machine.CollectDuringRun();
    machine.memory_alarm_ = false;
    machine.HookAfter(kHookInterval);
    const size_t room = machine.limit_ - std::min(machine.limit_, machine.least_limit_);
    if (machine.used_ > std::min(machine.limit_ - room / kRoomPerLeastFree, kMaxMemory)) machine.AbortForMemory();
    machine.RaiseIfAborted(lua);
  }
  if (!machine.host_->Continue()) machine.abort_ = Error::kLuaKilled;
  machine.RaiseIfAborted(lua);
}

void Machine::RaiseIfAborted(lua_State* lua) const {
  if (!aborted()) return;
  lua_pushnil(lua);
  Throw(lua);
}

bool Machine::StackIsLow() const { return stack_start_ - StackPosition() > kMaxStack; }

void Machine::CheckStack(lua_State* lua) const {
  if (StackIsLow()) Raise(lua, Error::kLuaStackOverflow);
}

int Machine::OnError(lua_State* lua) {
  Of(lua).failure_.line = CurrentLine(lua);
  return 1;
}

int Machine::CallBody(lua_State* lua) {
  const Machine& machine = Of(lua);
  machine.body_(machine.context_);
  return 0;
}

bool Machine::Enter(void (*body)(void*), void* context) {
  body_ = body;
  context_ = context;
  stack_start_ = StackPosition();
  failure_.line = 0;
  collected_ = used_;
  reported_buffer_ = kAllocatedPerUpdate;
  limit_ = least_limit_ = used_ + kLeastRoom;

  const int top = lua_gettop(main_);
  lua_pushvalue(main_, kBodyCaller);
  refusing_ = true;
  const bool ok = lua_pcall(main_, 0, 0, kErrorHandler) == 0;
  refusing_ = false;
  if (!ok) {
    const std::string_view message = aborted() ? "" : ErrorMessage(main_);
    if (message.size() > kAllocatedPerUpdate) {
      UpdateLimit();
      if (!HasRoom(kBufferCopies * message.size())) AbortForMemory();
    }
    const bool has_code = lua_istable(main_, top + 1);
    failure_.text =
        aborted() ? std::string(ErrorText(abort_)) : std::string(has_code ? "" : kErrorCode).append(message);
    lua_settop(main_, top);
  }
  abort_ = Error::kNone;
  scratch_.Clear();
  return ok;
}

// The VM's own buffers only halve in each cycle.
void Machine::Collect() {
  constexpr size_t kWorthAnotherCycle = 128 << 10;
  for (size_t before = SIZE_MAX; used_ + kWorthAnotherCycle < before;) {
    before = used_;
    lua_gc(main_, LUA_GCCOLLECT, 0);
  }
  settled_ = used_;
}

void Machine::ResetCollector() {
  lua_gc(main_, LUA_GCSETPAUSE, 200);
  lua_gc(main_, LUA_GCSETSTEPMUL, 400);
  lua_gc(main_, LUA_GCRESTART, 0);
}

}  // namespace ringcache::lua
