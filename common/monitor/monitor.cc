#include "common/monitor/monitor.h"

#include <fmt/core.h>

#include <stdexcept>

#include "common/base/digest.h"
#include "common/base/log.h"
#include "common/base/process.h"
#include "common/session/front_end.h"

namespace ringcache {

Monitor::Monitor(HttpOptions choices, std::string_view process, std::string why_not_ready)
    : choices_(std::move(choices)),
      process_(process),
      why_not_ready_(std::move(why_not_ready)),
      server_(loop_, std::bind_front(&Monitor::Handle, this)) {
  if (!choices_.on) return;
  Listen();
  port_ = listener_->port();
  listener_->Accept([this](Descriptor socket) { server_.Accept(choices_.adopt(loop_, std::move(socket))); });
  log::Info("HTTP is on {}", Address{choices_.address.host, port_}.ToString());
  thread_ = std::thread([this] { loop_.Run(); });
}

void Monitor::Listen() {
  try {
    listener_.emplace(loop_, choices_.address);
  } catch (const std::runtime_error& error) {
    if (!choices_.port_is_default) throw std::runtime_error(fmt::format("--http-port: {}", error.what()));
    listener_.emplace(loop_, Address{choices_.address.host, 0});
    log::Warning("{}; HTTP takes a free port instead, unless --http-port names another", error.what());
  }
}

void Monitor::SetWhyNotReady(std::string reason) {
  const std::lock_guard lock(mutex_);
  why_not_ready_ = std::move(reason);
}

std::string Monitor::WhyNotReady() const {
  const std::lock_guard lock(mutex_);
  return why_not_ready_;
}

void Monitor::Attach(Subject& subject, FrontEndGroup* clients) {
  loop_.Post([this, &subject, clients] {
    subject_ = &subject;
    if (clients == nullptr || !choices_.password_digest.empty()) return;
    default_user_.emplace(loop_, [clients](const Reading<User>::Supply& supply) {
      OnOneFrontEnd(*clients, [supply](FrontEnd& front_end) { supply(front_end.users().default_user()); });
    });
  });
}

void Monitor::Stop() {
  loop_.Stop();
  if (thread_.joinable()) thread_.join();
  listener_.reset();
}

void Monitor::Handle(const HttpRequest& request, const HttpServer::Respond& respond) {
  if (request.path == "/healthz") return respond({200, "alive\n"});
  if (request.path == "/readyz" || subject_ == nullptr) {
    const std::string reason = WhyNotReady();
    if (reason.empty() && request.path == "/readyz") return respond({200, "ready\n"});
    return respond({503, fmt::format("not ready: {}\n", reason)});
  }
  const auto answer = [this, request, respond] {
    if (const auto refusal = Refusal(request)) return respond(*refusal);
    subject_->Refresh([this, path = request.path, respond] { respond(Page(path)); });
  };
  // CONFIG SET or ACL may have changed the password.
  if (!default_user_) return answer();
  default_user_->Refresh(answer);
}

std::optional<HttpResponse> Monitor::Refusal(const HttpRequest& request) const {
  // The front end did not answer in time, and the password may have changed since its last answer.
  if (default_user_ && !default_user_->fresh()) return HttpResponse{503, "a long command is running; try again\n"};
  User user{.enabled = true, .needs_password = !choices_.password_digest.empty()};
  if (user.needs_password) user.digests = {choices_.password_digest};
  if (default_user_) user = *default_user_->latest();
  if (user.enabled && !user.needs_password && !choices_.needs_password) return std::nullopt;
  if (!user.enabled || user.digests.empty())
    return HttpResponse{403, "this needs a password: start the process with --http-password-file\n"};
  // Digests are compared, so the time that this takes reveals nothing about the password.
  if (request.password && user.Admits(Sha256Hex(*request.password))) return std::nullopt;
  return HttpResponse{.status = 401,
                      .body = "this needs the password, with any user name\n",
                      .headers = "WWW-Authenticate: Basic realm=\"ringcache\", charset=\"UTF-8\"\r\n"};
}

HttpResponse Monitor::Page(std::string_view path) const {
  if (path != "/metrics")
    return subject_->Page(path).value_or(HttpResponse{404, "no such page; try /metrics, /healthz or /readyz\n"});
  using Seconds = std::chrono::duration<double>;
  const CpuTime cpu = UsedCpuTime();
  Metrics metrics;
  metrics.Add("build_info", "The version, and whether this is a router, a node or standalone.", 1,
              {{"version", std::string(Version())}, {"process", std::string(process_)}});
  metrics.Add("ready", "Whether /readyz says so.", WhyNotReady().empty());
  metrics.Add("process_start_time_seconds", "When the process started, in Unix time.",
              Seconds(Millis(started_)).count());
  metrics.Add("process_cpu_seconds_total", "User and system time of the process.",
              Seconds(cpu.user + cpu.system).count());
  metrics.Add("process_resident_memory_bytes", "Resident memory of the process.", ResidentBytes());
  subject_->Expose(metrics);
  return {200, metrics.Text(), Metrics::kContentType};
}

void OnOneFrontEnd(FrontEndGroup& group, std::function<void(FrontEnd&)> task) {
  group.Visit(
      [task = std::move(task), first = std::make_shared<bool>(true)](FrontEnd& front_end) {
        if (std::exchange(*first, false)) task(front_end);
      },
      [] {});
}

void ReportClients(FrontEndGroup& group, const Stats& stats, const Reading<Stats>::Supply& supply) {
  const auto sum = std::make_shared<Stats>(stats);
  group.Visit(
      [sum](FrontEnd& front_end) {
        front_end.Report(*sum);
        sum->Add("maxclients_max", front_end.settings().maxclients);
      },
      [sum, supply] { supply(*sum); });
}

}  // namespace ringcache
