// Keeps one script or transaction within the node's memory. Nothing can be evicted while it runs, so all that it takes
// must fit in what MemoryLimit tolerates: the keys that it writes, Lua's memory, its part of the open record, the
// messages that it publishes, and the copies that are made of those last two when it ends.
#pragma once

#include <cstddef>
#include <string_view>

#include "common/base/status.h"
#include "common/commands/request_batch.h"
#include "node/script/interpreter.h"

namespace ringcache {

class Engine;

class ScriptMemory final : public MemorySource {
 public:
  explicit ScriptMemory(Engine& engine) : engine_(engine) {}

  // Before the request is copied. It evicts for a large one, so that it does not run out of room halfway, or else
  // refuses it. End must follow unless it is refused.
  Status Begin(const Request& request);
  void End();

  // Around each script or function, of which a transaction may have several.
  void BeginProgram();
  void EndProgram();

  // Before each command of the script or transaction that writes or publishes.
  Status AdmitWrite(const Request& request);

  // Interpreter::LoadLibrary for a client, within the memory that is spare.
  bool LoadLibrary(std::string_view source, bool replace, Reply& reply);

  size_t SpareMemory(size_t allocated) override;

  // Counts what stays in Lua between runs, such as compiled scripts and libraries, towards maxmemory.
  void CountRetained();

 private:
  void BeginWithRoom();
  Status MakeRoomForLarge(const Request& request);
  Interpreter& interpreter() const;
  size_t RecordCopies() const;
  bool StoresOnlyItsOwnBytes() const;
  size_t LuaCost() const;
  size_t OutputCost(size_t more_record_bytes) const;

  Engine& engine_;
  size_t request_copy_ = 0;
  bool active_ = false;
  bool in_program_ = false;

  // As they were when the request began, or for the buffers when the program did.
  size_t heap_before_ = 0;
  size_t lua_before_ = 0;
  size_t record_before_ = 0;
  size_t buffers_before_ = 0;
};

}  // namespace ringcache
