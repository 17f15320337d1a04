#include "node/server/standalone_backend.h"

#include "common/commands/acl_file.h"

namespace ringcache {

StandaloneBackend::StandaloneBackend(FrontEndGroup& group, EngineRunner& runner, SettingTexts options)
    : engine_(runner.engine()), front_end_(group, runner.loop(), *this), options_(std::move(options)) {
  AdoptAclFile(options_, stored_);
  Apply();
  engine_.Add(*this);
}

// Clients that do not pipeline are batched with each other, and their keys are fetched while the loop reads on.
bool StandaloneBackend::Preview(const Session& session, std::string_view input) {
  RequestBatch& batch = front_end_.batch();
  batch.Clear();
  RequestParser parser;
  if (batch.Add(parser, input).consumed == 0) return false;
  engine_.Foresee(batch.requests().front(), PinnedSlot(session.choices.database));
  return true;
}

void StandaloneBackend::Announce(const Session& session, const Request& request) {
  engine_.Announce(request, PinnedSlot(session.choices.database));
}

void StandaloneBackend::Submit(Session& session, const Request& request) {
  const Caller caller{.who = {this, session.handle()},
                      .request = session.replies().tail(),
                      .slot = PinnedSlot(session.choices.database),
                      .flags = session.RequestFlags()};
  session.Answer(request, [&](Reply& reply) { engine_.Execute(request, caller, reply); });
  engine_.FollowUp();
}

void StandaloneBackend::Unwatch(const Session& session, SlotNeed /*slot*/) { Unblock(session, link::Notice::kUnwatch); }

void StandaloneBackend::Unblock(const Session& session, link::Notice how) {
  engine_.OnNotice({this, session.handle()}, how);
}

void StandaloneBackend::Subscribe(link::Topic kind, std::string_view name, size_t subscribers) {
  engine_.observers().topics.Set(*this, kind, name, subscribers);
}

void StandaloneBackend::Poll(link::Kind question, std::function<void(const Stats&)> done) {
  Stats stats;
  if (question == link::Kind::kReport) engine_.Report(stats);
  if (question == link::Kind::kResetCounters) engine_.ResetCounters();
  done(stats);
}

void StandaloneBackend::DeliverReply(uint32_t client, uint32_t request, std::string_view reply) {
  front_end_.session(client)->Complete(request, reply);
}

void StandaloneBackend::DeliverEvents(std::string_view frames) {
  while (const link::Frame event{frames}) {
    front_end_.OnEvent(event);
    frames.remove_prefix(event.size());
  }
}

const std::string* StandaloneBackend::FindScript(std::string_view sha) {
  found_script_ = front_end_.group().scripts().Find(sha);
  return found_script_.get();
}

void StandaloneBackend::Configure(SettingsEdit edit, std::function<void(const std::string&)> done) {
  SettingTexts edited = stored_;
  try {
    edit(edited);
  } catch (const std::exception& error) {
    return done(error.what());
  }
  stored_ = std::move(edited);
  Apply();
  done({});
}

void StandaloneBackend::Apply() {
  Settings settings;
  settings.Apply(options_);
  settings.Apply(stored_);
  front_end_.Configure(settings);
  engine_.Configure(settings);
}

}  // namespace ringcache
