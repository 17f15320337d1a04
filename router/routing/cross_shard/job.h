// A client's command or transaction that spans slots, and what it must lock.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/commands/slot_need.h"
#include "common/link/batch_messages.h"
#include "common/session/connection/reply_queue.h"
#include "router/routing/script_mirror.h"

namespace ringcache {

// What a command locks besides the slots of its keys.
enum class LockScope : uint8_t { kKeys, kDatabase0, kEverything };

// Calls visit(slot, bytes) for each slot that the command names, with about how much it may store there.
template <class Visit>
LockScope ForEachSlotOf(const Request& request, int database, Visit visit) {
  const Command& command = *request.command;
  const size_t bytes = command.Has(kDenyOom | kRunsScripts) && !command.Has(kRead) ? request.bytes.size() : 0;
  if (const SlotNeed slot = ReachedSlot(request, database); slot != kManySlots) {
    if (slot) visit(*slot, bytes);
    return LockScope::kKeys;
  }
  if (command.keys.empty()) return command.route > Route::kCursor ? LockScope::kEverything : LockScope::kDatabase0;
  const bool has_pairs = command.keys.runs[0].step == 2;
  for (const KeyRun& run : command.keys.runs) {
    const KeyPositions at = run.Locate(request.args);
    for (size_t i = at.begin; i < at.end; i += at.step) {
      const size_t own =
          request.args[i].size() + (has_pairs && i + 1 < request.args.size() ? request.args[i + 1].size() : 0);
      visit(SlotOfKey(request.args[i], database), bytes != 0 && run.use != KeyUse::kRead ? own + 1 : 0);
    }
  }
  if (const auto other = SlotInOtherDatabase(request, database)) visit(*other, request.bytes.size());
  return FarSortPatterns(request, database).empty() ? LockScope::kKeys : LockScope::kDatabase0;
}

struct Job {
  enum class Form : uint8_t { kCommand, kBlockingCommand, kTransaction };

  struct SlotUse {
    SlotId slot;
    uint32_t bytes;    // that it may store there
    uint32_t watches;  // how many keys of the slot the client has named in WATCH
  };

  // `flags` are link::Flag bits.
  static Job OfCommand(uint32_t client, Ticket ticket, uint8_t flags, const Request& request, int database);

  // Nothing if one of its scripts has keys in several slots. Scripts go into the job whole, so that whichever router
  // finishes it runs the same ones.
  static std::optional<Job> OfTransaction(uint32_t client, Ticket ticket, uint8_t flags, const Request& packed,
                                          const std::map<SlotId, uint32_t>& watched, ScriptMirror& scripts);

  Protocol protocol() const { return (flags & link::kResp3) != 0 ? Protocol::kResp3 : Protocol::kResp2; }

  uint32_t client = 0;
  Ticket ticket = 0;
  uint8_t flags = 0;
  Form form = Form::kCommand;
  bool writes = false;
  LockScope scope = LockScope::kKeys;
  std::vector<SlotUse> slots;  // in any order, and some perhaps twice
  std::vector<std::pair<link::KeyRead, std::string>> reads;
  size_t step_count = 0;
  Buffer steps;  // for each, its database as a RESP integer and its request as a word

  // For the coordinator.
  bool awaits_earlier_replies = false;
  bool met_conflict = false;
  bool large = false;  // its reply may be
  std::optional<Instant> failing_since;
  Instant not_before;

  void AddStep(const Request& request, int database);
};

}  // namespace ringcache
