#include "node/engine/blocking/notifier.h"

#include <algorithm>
#include <array>

#include "common/cluster/settings.h"

namespace ringcache {
namespace {

struct EventRow {
  std::string_view name;
  uint32_t class_bit;
};

constexpr EventRow kEvents[] = {
    {},  // Event::kOfCommand
#define EVENT(id, name, letter) {name, NotifyBit(letter)},
#include "node/store/events.def"
#undef EVENT
};

// The commands whose event has the name of another command.
constexpr std::pair<CommandId, Event> kEventAliases[] = {
    {CommandId::kBitField, Event::kSetBit},
    {CommandId::kBitOp, Event::kSet},
    {CommandId::kDecr, Event::kIncrBy},
    {CommandId::kDecrBy, Event::kIncrBy},
    {CommandId::kGeoRadius, Event::kGeoRadiusStore},
    {CommandId::kGeoRadiusByMember, Event::kGeoRadiusStore},
    {CommandId::kHMSet, Event::kHSet},
    {CommandId::kHSetNx, Event::kHSet},
    {CommandId::kIncr, Event::kIncrBy},
    {CommandId::kPfMerge, Event::kPfAdd},
    {CommandId::kSort, Event::kSortStore},
};

Event EventOf(const Command& command) {
  static const auto kByCommand = [] {
    std::array<Event, kCommandCount> events;
    for (const Command& row : AllCommands()) {
      std::string name(row.name);
      std::ranges::replace(name, '|', '-');
      events[row.index()] =
          static_cast<Event>(std::ranges::find(kEvents, name, &EventRow::name) - kEvents);  // or kNone
    }
    for (const auto& [id, event] : kEventAliases) events[static_cast<size_t>(id)] = event;
    return events;
  }();
  return kByCommand[command.index()];
}

}  // namespace

void Notifier::Configure(uint32_t notify_events) {
  wanted_ = (notify_events & (NotifyBit('K') | NotifyBit('E'))) != 0 ? notify_events : 0;
}

void Notifier::OnChange(const Cell& cell, const Change& change, const Command* command) {
  Events events = change.events;
  if (events.Has(Event::kOfCommand) && command != nullptr) events.Add(EventOf(*command));
  if (!change.existed) events.Add(Event::kNew);
  const bool going_is_named = events.Has(Event::kExpired) || events.Has(Event::kEvicted) ||
                              events.Has(Event::kRenameFrom) || events.Has(Event::kMoveFrom);
  if (!cell.exists() && !going_is_named) events.Add(Event::kDel);
  for (size_t i = 1; i < std::size(kEvents); ++i) {
    if (events.Has(static_cast<Event>(i))) Notify(static_cast<Event>(i), cell.slot(), cell.key());
  }
}

void Notifier::Notify(Event event, SlotId slot, std::string_view key) {
  const auto& [name, class_bit] = kEvents[static_cast<size_t>(event)];
  if ((wanted_ & class_bit) == 0) return;
  if ((wanted_ & NotifyBit('K')) != 0) {
    topics_.Publish(link::Topic::kChannel, fmt::format("__keyspace@{}__:{}", DatabaseOf(slot), key), name);
  }
  if ((wanted_ & NotifyBit('E')) != 0) {
    topics_.Publish(link::Topic::kChannel, fmt::format("__keyevent@{}__:{}", DatabaseOf(slot), name), key);
  }
}

}  // namespace ringcache
