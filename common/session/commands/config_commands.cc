// CONFIG.
#include <algorithm>
#include <string>

#include "common/base/glob.h"
#include "common/cluster/slot.h"
#include "common/commands/users.h"
#include "common/session/commands/session_call.h"

namespace ringcache::session_commands {
namespace {

// Read-only settings that tools ask for under Redis's names.
SettingTexts FixedSettings(const FrontEnd& front_end) {
  const ServerInfo& server = front_end.group().server_info();
  const Persistence persistence = front_end.settings().persistence;
  return {{"acl-pubsub-default", "resetchannels"},
          {"appendonly", persistence == Persistence::kOff ? "no" : "yes"},
          {"appendfsync", persistence == Persistence::kAlways ? "always" : "everysec"},
          {"bind", server.address.host},
          {"cluster-enabled", "no"},
          {"databases", std::to_string(kDatabaseCount)},
          {"port", std::to_string(server.address.port)},
          {"proto-max-bulk-len", std::to_string(kMaxBulkSize)},
          {"save", ""}};  // snapshots follow the size of the log, not a timetable
}

void StoreChanges(const SettingTexts& changes, SettingTexts& stored) {
  for (const auto& [name, text] : changes) stored[name] = text;
  if (!changes.contains(kPasswordSetting) || !stored.contains(kUsersSetting)) return;
  Settings changed;
  changed.Apply(changes);
  Users users = Users::StoredIn(stored);
  users.SetDefaultPassword(changed.password_digest);
  users.StoreIn(stored);
}

}  // namespace

Status ConfigGet(SessionCall& call) {
  SettingTexts texts = FixedSettings(call.front_end);
  for (const Setting& setting : AllSettings()) {
    texts.emplace(setting.name, setting.print(call.front_end.settings()));
    if (!setting.old_name.empty()) texts.emplace(setting.old_name, setting.print(call.front_end.settings()));
  }
  const ArgList patterns = call.args.Rest();
  std::erase_if(texts, [&](const auto& entry) {
    return std::ranges::none_of(patterns, [&](auto pattern) { return GlobMatch(ToLower(pattern), entry.first); });
  });
  call.reply.Map(texts.size());
  for (const auto& [name, text] : texts) {
    call.reply.Bulk(name);
    call.reply.Bulk(text);
  }
  return {};
}

Status ConfigSet(SessionCall& call) {
  if (call.args.size() % 2 != 0) return Error::kSyntax;
  const SettingTexts fixed = FixedSettings(call.front_end);
  SettingTexts changes;
  while (!call.args.empty()) {
    const std::string_view name = call.args.Text();
    const std::string_view text = call.args.Text();
    std::string_view fault;
    const Setting* const setting = FindSetting(name);
    if (setting != nullptr && setting->fixed) {
      fault = "can't set immutable config";
    } else if (setting != nullptr) {
      fault = changes.contains(setting->name) ? "duplicate parameter" : AddSettingText(*setting, text, changes);
    } else if (const auto found = fixed.find(ToLower(name)); found != fixed.end()) {
      if (!EqualsIgnoreCase(found->second, text)) fault = "can't set immutable config";
    } else {
      return call.reply.Fail(Error::kUnknownSetting, name);
    }
    if (!fault.empty()) return call.reply.Fail(Error::kSettingRefused, name, fault);
  }

  const auto edit = [changes](SettingTexts& stored) { StoreChanges(changes, stored); };
  call.front_end.backend().Configure(edit, [later = call.Defer()](const std::string& fault) {
    later.Send([fault](Reply& reply) {
      if (fault.empty()) {
        reply.Ok();
      } else {
        reply.Fail(Error::kSettingsNotStored, fault);
      }
    });
  });
  return {};
}

Status ConfigResetStat(SessionCall& call) {
  call.front_end.backend().Poll(link::Poll::kResetCounters,
                                [&group = call.front_end.group(), later = call.Defer()](const Stats&) {
                                  group.Visit(&FrontEnd::ResetCounters, [later] { later.SendOk(); });
                                });
  return {};
}

}  // namespace ringcache::session_commands
