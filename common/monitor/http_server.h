// A small HTTP server on one event loop. A connection carries one request, and is bounded in size and in time. When
// there are too many, the oldest that has sent no request is closed, so idle peers cannot keep a probe out.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "common/monitor/http_message.h"
#include "common/net/event_loop.h"

namespace ringcache {

class HttpServer {
 public:
  static constexpr size_t kMaxConnections = 64;
  static constexpr Millis kTimeToAsk{5000};
  static constexpr Millis kTimeToAnswer{10'000};

  // May be called later, on the loop's thread. It does nothing if the connection has gone.
  using Respond = std::function<void(const HttpResponse&)>;
  using Handler = std::function<void(const HttpRequest&, const Respond&)>;

  HttpServer(EventLoop& loop, Handler handler);
  ~HttpServer();

  void Accept(OwnedStream stream);

 private:
  class Connection;

  EventLoop& loop_;
  Handler handler_;
  std::map<uint64_t, std::unique_ptr<Connection>> connections_;  // by number, so the oldest is first
  uint64_t next_number_ = 0;
};

}  // namespace ringcache
