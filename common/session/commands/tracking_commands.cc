// CLIENT TRACKING and its relatives, for caches in the client.
#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "common/session/commands/session_call.h"

namespace ringcache::session_commands {
namespace {

using link::Topic;

struct TrackingRequest {
  TrackingOptions options;
  std::vector<std::string> prefixes;  // sorted
};

TrackingRequest ReadOptions(ArgReader& args) {
  TrackingRequest request;
  TrackingOptions& options = request.options;
  while (!args.empty()) {
    if (args.Take("redirect", 1)) {
      if (options.redirect.address.id != 0) args.Fail(Error::kSecondRedirect);
      options.redirect.address.id = args.IntegerIn(1, INT64_MAX, Error::kNoRedirectTarget);
    } else if (args.Take("prefix", 1)) {
      request.prefixes.emplace_back(args.Text());
    } else if (args.Take("bcast")) {
      options.broadcast = true;
    } else if (args.Take("noloop")) {
      options.no_loop = true;
    } else {
      (args.Either("optin", "optout") ? options.opt_in : options.opt_out) = true;
    }
  }
  std::ranges::sort(request.prefixes);
  return request;
}

Status CheckOptions(const TrackingRequest& request, const TrackingOptions& old) {
  const TrackingOptions& options = request.options;
  if (!options.broadcast && !request.prefixes.empty()) return Error::kPrefixWithoutBroadcast;
  if (old.on && old.broadcast != options.broadcast) return Error::kBroadcastSwitch;
  if (options.broadcast && (options.opt_in || options.opt_out)) return Error::kOptWithBroadcast;
  if (options.opt_in && options.opt_out) return Error::kOptInAndOut;
  if ((options.opt_in && old.opt_out) || (options.opt_out && old.opt_in)) return Error::kOptSwitch;
  return {};
}

// In sorted order, a prefix of another stands next to one that it overlaps.
bool RefuseOverlap(SessionCall& call, const std::vector<std::string>& prefixes) {
  const auto& old = call.session.topics(Topic::kKeyPrefix);
  for (size_t i = 0; i < prefixes.size(); ++i) {
    const std::string& prefix = prefixes[i];
    auto near = old.lower_bound(prefix);
    if (near != old.begin() && prefix.starts_with(*std::prev(near))) --near;
    if (near != old.end() && (prefix.starts_with(*near) || near->starts_with(prefix))) {
      call.reply.Fail(Error::kPrefixOverlapsOld, prefix, *near);
    } else if (i + 1 < prefixes.size() && prefixes[i + 1].starts_with(prefix)) {
      call.reply.Fail(Error::kPrefixOverlapsNew, prefix, prefixes[i + 1]);
    } else {
      continue;
    }
    return true;
  }
  return false;
}

void TurnOn(Session& session, const TrackingRequest& request, const DeferredReply& later) {
  if (session.closed()) return later.SendOk();
  session.tracking = request.options;
  for (const std::string& prefix : request.prefixes)
    session.front_end().subscriptions().Add(session, Topic::kKeyPrefix, prefix);
  session.front_end().backend().Poll(link::Poll::kSync, [later](const Stats&) { later.SendOk(); });
}

}  // namespace

Status ClientTracking(SessionCall& call) {
  const bool on = call.args.Either("on", "off");
  const auto request = std::make_shared<TrackingRequest>(ReadOptions(call.args));
  RETURN_IF_ERROR(call.args.Finish());
  if (!on) {
    call.session.tracking = {};
    call.front_end.subscriptions().RemoveAll(call.session, Topic::kKeyPrefix);
    return call.reply.Ok();
  }
  RETURN_IF_ERROR(CheckOptions(*request, call.session.tracking));
  if (RefuseOverlap(call, request->prefixes)) return {};
  request->options.on = true;
  if (request->options.broadcast && request->prefixes.empty()) request->prefixes.emplace_back();

  const DeferredReply later = call.Defer();
  call.session.output().PushesFollow(later.ticket());
  const auto listener = static_cast<int64_t>(request->options.redirect.address.id);
  if (listener == 0) {
    TurnOn(call.session, *request, later);
    return {};
  }
  const ClientOperation find{ClientOperation::Action::kFind, {.ids = {listener}}};
  ApplyInCluster(call.front_end.group(), find, [&session = call.session, request, later](const MatchedClients& found) {
    if (found.empty()) return later.Send([](Reply& reply) { reply.Fail(Error::kNoRedirectTarget); });
    request->options.redirect = found.begin()->second.location;
    session.front_end().loop().Post([&session, request, later] { TurnOn(session, *request, later); });
  });
  return {};
}

Status ClientCaching(SessionCall& call) {
  TrackingOptions& tracking = call.session.tracking;
  if (!tracking.on) return Error::kCachingWithoutOpt;
  const bool yes = call.args.Either("yes", "no");
  RETURN_IF_ERROR(call.args.Finish());
  if (yes ? !tracking.opt_in : !tracking.opt_out) return yes ? Error::kCachingYes : Error::kCachingNo;
  tracking.excepted = true;
  return call.reply.Ok();
}

Status ClientGetRedir(SessionCall& call) { return call.reply.Integer(call.session.tracking.RedirectNumber()); }

Status ClientTrackingInfo(SessionCall& call) {
  const TrackingOptions& tracking = call.session.tracking;
  std::vector<std::string_view> flags = {tracking.on ? "on" : "off"};
  if (tracking.broadcast) flags.emplace_back("bcast");
  if (tracking.opt_in || tracking.opt_out) flags.emplace_back(tracking.opt_in ? "optin" : "optout");
  if (tracking.excepted) flags.emplace_back(tracking.opt_in ? "caching-yes" : "caching-no");
  if (tracking.no_loop) flags.emplace_back("noloop");
  if (tracking.redirect_broken) flags.emplace_back("broken_redirect");

  call.reply.Map(3);
  call.reply.Bulk("flags");
  call.reply.Set(flags.size());
  for (const std::string_view flag : flags) call.reply.Bulk(flag);
  call.reply.Bulk("redirect");
  call.reply.Integer(tracking.RedirectNumber());
  call.reply.Bulk("prefixes");
  call.reply.Array(call.session.CountTopics(Topic::kKeyPrefix));
  for (const std::string& prefix : call.session.topics(Topic::kKeyPrefix)) call.reply.Bulk(prefix);
  return {};
}

}  // namespace ringcache::session_commands
