// A process's HTTP port, on a thread of its own: the probes, the password, /metrics, and its subject's other pages.
//
// It is made before anything that may take long, and answers the probes from then on whatever the other threads do.
#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "common/commands/user.h"
#include "common/link/stats.h"
#include "common/monitor/http_options.h"
#include "common/monitor/http_server.h"
#include "common/monitor/metrics.h"
#include "common/monitor/reading.h"

namespace ringcache {

class FrontEnd;
class FrontEndGroup;

class Monitor {
 public:
  // What the pages are about. It is called on the monitor's thread.
  class Subject {
   public:
    virtual ~Subject() = default;

    // Brings its readings up to date, ahead of either call below.
    virtual void Refresh(std::function<void()> then) = 0;

    virtual void Expose(Metrics& metrics) const = 0;
    virtual std::optional<HttpResponse> Page(std::string_view /*path*/) const { return std::nullopt; }
  };

  // Listens at once, and throws if it cannot. `process` is "router", "node" or "standalone".
  Monitor(HttpOptions choices, std::string_view process, std::string why_not_ready);
  ~Monitor() { Stop(); }

  // 0 if HTTP is off.
  uint16_t port() const { return port_; }
  EventLoop& loop() { return loop_; }

  // From any thread. An empty reason means ready.
  void SetWhyNotReady(std::string reason);

  // Until this is called, only /healthz and /readyz answer. Stop must be called before either argument goes. `clients`
  // may be null.
  void Attach(Subject& subject, FrontEndGroup* clients);
  void Stop();

 private:
  void Listen();
  std::string WhyNotReady() const;
  void Handle(const HttpRequest& request, const HttpServer::Respond& respond);
  std::optional<HttpResponse> Refusal(const HttpRequest& request) const;
  HttpResponse Page(std::string_view path) const;

  HttpOptions choices_;
  std::string_view process_;
  UnixMillis started_ = SystemClock().Now();
  mutable std::mutex mutex_;
  std::string why_not_ready_;

  EventLoop loop_;
  HttpServer server_;
  std::optional<Listener> listener_;
  uint16_t port_ = 0;
  Subject* subject_ = nullptr;
  std::optional<Reading<User>> default_user_;  // only if the clients' password counts
  std::thread thread_;
};

// Runs `task` on the thread of one of the group's front ends.
void OnOneFrontEnd(FrontEndGroup& group, std::function<void(FrontEnd&)> task);

// Adds the stats of every front end to `stats`, and hands them on from the last one's thread.
void ReportClients(FrontEndGroup& group, const Stats& stats, const Reading<Stats>::Supply& supply);

}  // namespace ringcache
