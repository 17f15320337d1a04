#include "common/session/commands/client_orders.h"

#include <algorithm>
#include <memory>

#include "common/session/front_end.h"

namespace ringcache {
namespace {

using Action = ClientOrder::Action;

MatchedClient ActOn(Session& session, const ClientOrder& order) {
  MatchedClient matched{.place = {.address = session.address()}, .blocked = session.blocked()};
  if (order.action == Action::kList) matched.line = session.Describe();
  if (order.action == Action::kKill) session.id() == order.sender ? session.CloseAfterReplies() : session.Close();
  if (matched.blocked && (order.action == Action::kTimeOut || order.action == Action::kInterrupt)) {
    const auto how = order.action == Action::kTimeOut ? link::Notice::kTimeOut : link::Notice::kInterrupt;
    session.front_end().backend().Unblock(session, how);
  }
  return matched;
}

void ActOn(FrontEnd& front_end, const ClientOrder& order, MatchedClients& matched) {
  if (order.action == Action::kUnpause) return front_end.EndPause();
  if (order.action == Action::kPauseAll) return front_end.BeginPause(FrontEnd::Pause::kAll, order.pause);
  if (order.action == Action::kPauseWrites) return front_end.BeginPause(FrontEnd::Pause::kWrites, order.pause);
  front_end.ForEachSession([&](Session& session) {
    if (order.filter.Matches(session)) matched[session.id()] = ActOn(session, order);
  });
}

}  // namespace

bool ClientFilter::Matches(const Session& session) const {
  if (session.closed() || session.id() == spared_id) return false;
  if (!type.empty() && type != (session.subscribed() ? "pubsub" : "normal")) return false;
  if (!user.empty() && user != session.auth().user().name) return false;
  if (!ids.empty() && std::ranges::find(ids, static_cast<int64_t>(session.id())) == ids.end()) return false;
  return (!remote || *remote == session.stream().remote().ToString()) &&
         (!local || *local == session.stream().local().ToString());
}

bool ClientFilter::SetType(std::string_view name) {
  type = ToLower(name);
  return type == "normal" || type == "pubsub" || type == "master" || type == "replica" || type == "slave";
}

void CarryOutHere(FrontEndGroup& group, const ClientOrder& order, OrderDone done) {
  auto matched = std::make_shared<MatchedClients>();
  group.Visit([order, matched](FrontEnd& member) { ActOn(member, order, *matched); },
              [matched, done = std::move(done)] { done(*matched); });
}

void CarryOut(FrontEndGroup& group, const ClientOrder& order, OrderDone done) {
  CarryOutHere(group, order,
               [others = group.other_routers(), order, done = std::move(done)](const MatchedClients& here) {
                 if (others == nullptr || (!here.empty() && here.size() == order.filter.ids.size())) return done(here);
                 others->Forward(order, [here, done](MatchedClients all) {
                   all.insert(here.begin(), here.end());
                   done(all);
                 });
               });
}

}  // namespace ringcache
