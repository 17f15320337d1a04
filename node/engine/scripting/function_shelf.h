// Keeps a node's function libraries in step with the cluster's. FUNCTION commands run on one node, their home, which
// numbers each state of the libraries and keeps the latest as a note. It tells every router, and a router supplies that
// state to any other node ahead of the next FCALL.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/buffer.h"
#include "node/engine/dispatch/internal_keys.h"
#include "node/engine/dispatch/outbox.h"
#include "node/script/interpreter.h"

namespace ringcache {

class FunctionShelf {
 public:
  FunctionShelf(Interpreter& interpreter, Keyspace& keyspace, Outbox& outbox)
      : interpreter_(interpreter), notes_(keyspace, kFunctionsSlot), outbox_(outbox) {}

  uint64_t version() const { return version_; }

  // The versions of a later term are above all those of an earlier one.
  void BecomeHome(uint64_t term);
  void CountChange();

  // A link::Kind::kFunctions frame, and its body.
  void AppendFrame(Buffer& out) const;
  void Supply(std::string_view body);

  // The interpreter, with what was supplied loaded. That waits until now because a script may have been running.
  Interpreter& Current();

  void DeleteAll();

 private:
  std::string Body() const;
  void TellOrigins();

  Interpreter& interpreter_;
  InternalKeys notes_;
  Outbox& outbox_;
  uint64_t term_ = 0;
  uint64_t version_ = 0;
  std::string supplied_;
};

}  // namespace ringcache
