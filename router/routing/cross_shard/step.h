// One command of a job, as the operations that carry it out. Most commands are one operation. Where data flows between
// keys, a step first looks, and plans the rest in a later phase from what it saw.
//
// Planning does no I/O, and depends only on the command, the parts' slots and the results of looks. So any router that
// plans a batch again arrives at the same phases.
#pragma once

#include <boost/container/small_vector.hpp>
#include <functional>
#include <string>
#include <vector>

#include "common/commands/request_batch.h"
#include "common/link/batch_messages.h"

namespace ringcache {

class Step;

// The phase that is being planned or run.
class Phase {
 public:
  using PartSlots = std::vector<std::vector<SlotRange>>;

  explicit Phase(const PartSlots& parts);

  size_t part_count() const { return parts_.size(); }
  const std::vector<SlotRange>& slots(size_t part) const { return slots_[part]; }
  size_t PartOf(SlotId slot) const;
  std::string_view operations(size_t part) const { return parts_[part].operations.view(); }

  void Add(size_t part, link::Operation operation, std::string_view bytes, std::string_view lent, Step& step,
           size_t result);

  // Gives each step the results of its operations on that part, and empties the part for the next phase.
  void TakeResults(size_t part, std::string_view results);

 private:
  struct PartOperations {
    Buffer operations;
    std::vector<std::pair<Step*, size_t>> results;  // where each goes
  };

  const PartSlots& slots_;
  std::vector<std::pair<SlotId, uint16_t>> part_by_first_slot_;  // of every range, ascending
  std::vector<PartOperations> parts_;
};

class Step {
 public:
  using Results = boost::container::small_vector<std::string, 1>;
  using Verb = link::Operation::Verb;

  // What it takes from its job.
  struct Client {
    uint32_t handle;
    uint8_t flags;
    bool may_wait;
  };

  // `request` outlives it.
  Step(Phase& phase, const Client& client, int database, std::string_view request);
  Step(const Step&) = delete;

  // Adds its next operations to the phase. Returns whether it has no more to add.
  bool Plan();

  // After the last phase. Returns false if the result was lost with a link.
  bool WriteReply(Reply& reply);

  // The rest is for the functions of flows.h.
  const Request& request() const { return request_; }
  int database() const { return database_; }
  bool may_wait() const { return client_.may_wait; }
  const Phase& phase() const { return phase_; }
  SlotId SlotOf(std::string_view key) const;

  // Each adds an operation, on the part that has `slot` unless one is named. A look's result is remembered.
  void Run(Verb verb, SlotId slot, std::string_view bytes) { Add(phase_.PartOf(slot), verb, slot, false, bytes); }
  void Look(Verb verb, SlotId slot, std::string_view bytes) { Add(phase_.PartOf(slot), verb, slot, true, bytes); }
  void Add(size_t part, Verb verb, SlotId slot, bool remembered, std::string_view bytes, std::string_view lent = {});

  // After its operations, a plan ends with one of these, or with none if the reply is the result of its only one.
  void Then(std::function<void(Results&)> next) { next_ = std::move(next); }
  void Merge(std::function<void(Results&, Reply&)> merge) { merge_ = std::move(merge); }
  void ReplyWith(std::string reply) { reply_ = std::move(reply); }
  void Fail(Error error);

 private:
  friend class Phase;

  Phase& phase_;
  Client client_;
  int database_;
  std::vector<std::string_view> words_;
  Request request_;
  bool begun_ = false;
  bool lost_ = false;
  Results results_;
  std::function<void(Results&)> next_;
  std::function<void(Results&, Reply&)> merge_;
  std::optional<std::string> reply_;
};

}  // namespace ringcache
