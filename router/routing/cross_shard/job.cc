#include "router/routing/cross_shard/job.h"

#include "common/base/digest.h"
#include "common/commands/packed_transaction.h"

namespace ringcache {
namespace {

// `learned` has the scripts of the transaction's earlier steps, by SHA-1. A script that nobody knows stays a digest.
std::string WholeScriptStep(const Request& step, std::optional<std::string_view> rules, ScriptMirror& scripts,
                            std::map<std::string, std::string>& learned) {
  std::vector<std::string> words(step.args.begin(), step.args.end());
  const CommandId id = step.command->id;
  if (id == CommandId::kEval || id == CommandId::kEvalRo) learned.emplace(Sha1Hex(words[1]), words[1]);
  if (NamesScript(step)) {
    const std::string sha = ToLower(words[1]);
    if (const auto body = learned.contains(sha) ? std::optional(learned[sha]) : scripts.BodyOf(sha)) {
      words[0] = id == CommandId::kEvalSha ? "eval" : "eval_ro";
      words[1] = *body;
    }
  }
  if (rules) words.emplace_back(*rules);
  return std::string(StoredRequest().AssignWords(words).bytes);
}

}  // namespace

void Job::AddStep(const Request& request, int database) {
  ++step_count;
  Reply words(steps, Protocol::kResp2);
  words.Integer(database);
  words.Bulk(request.bytes);
  writes |= request.command->Has(kWrite | kMayWrite) || request.command->route == Route::kFunctionsHome;
  const auto add = [&](SlotId slot, size_t bytes) { slots.push_back({slot, static_cast<uint32_t>(bytes), 0}); };
  scope = std::max(scope, ForEachSlotOf(request, database, add));
  const Command& command = *request.command;
  large |= command.id == CommandId::kListKeys;
  command.keys.ForEach(request.args, [&](std::string_view key, const KeyRun& run) {
    if (command.UseOf(run, request.args) != KeyUse::kRead && !command.Has(kRunsScripts)) return;
    const auto size = static_cast<uint32_t>(key.size());
    reads.emplace_back(link::KeyRead{0, size, SlotOfKey(key, database), link::ToBool(!command.Has(kFast))}, key);
  });
}

Job Job::OfCommand(uint32_t client, Ticket ticket, uint8_t flags, const Request& request, int database) {
  Job job{.client = client,
          .ticket = ticket,
          .flags = flags,
          .form = MayBlock(request) ? Form::kBlockingCommand : Form::kCommand};
  job.AddStep(request, database);
  return job;
}

std::optional<Job> Job::OfTransaction(uint32_t client, Ticket ticket, uint8_t flags, const Request& packed,
                                      const std::map<SlotId, uint32_t>& watched, ScriptMirror& scripts) {
  Job job{.client = client, .ticket = ticket, .flags = flags, .form = Form::kTransaction};
  for (const auto& [slot, keys] : watched) job.slots.push_back({slot, 0, keys});
  const auto rules = (flags & link::kRestricted) != 0 ? std::optional(packed.args.back()) : std::nullopt;
  std::map<std::string, std::string> learned;
  std::vector<std::string_view> words;
  for (size_t i = 3; i < packed.args.size(); i += 2) {
    int64_t database = 0;
    ParseInteger(packed.args[i - 1], database);
    Request step = ParseWhole(packed.args[i], words);
    if (step.command->id == CommandId::kScriptLoad) learned.emplace(Sha1Hex(step.args[2]), step.args[2]);
    std::string whole;
    if (step.command->Has(kRunsScripts)) {
      whole = WholeScriptStep(step, rules, scripts, learned);
      step = ParseWhole(whole, words);
      if (NeededSlot(step, static_cast<int>(database)) == kManySlots) return std::nullopt;
    }
    job.AddStep(step, static_cast<int>(database));
  }
  return job;
}

}  // namespace ringcache
