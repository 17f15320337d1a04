// A blocking RESP2 connection to ringcache or to Redis. Requests may be sent far ahead of their answers. It throws when
// the connection fails, the server stays silent, or what it sends is not RESP.
#pragma once

#include <deque>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/net/protection.h"

namespace ringcache {

struct Answer {
  bool failed = false;
  bool null = false;
  std::string text;  // of a string or an error
  int64_t number = 0;
  std::vector<Answer> items;

  // Throws if the answer has another shape.
  const Answer& operator[](size_t index) const;
};

using RequestWords = std::vector<std::string_view>;

class RespConnection : Stream::Handler {
 public:
  RespConnection(const Address& address, const Protection& protection);

  const std::string& name() const { return name_; }

  void Send(const RequestWords& words);
  Answer Read() { return ReadNested(0); }
  Answer Call(const RequestWords& words);

  // These two throw if the answer is an error.
  Answer ReadSuccess(std::string_view command);
  Answer Must(const RequestWords& words);

  // For what is not RESP. The view ends with the next call, and is not empty.
  std::string ReadLine();
  std::string_view ReadSome();

 private:
  void OnInput() override { Wake(); }
  void OnWritten() override { Wake(); }
  void OnEnd(const std::string& reason) override;

  void Wake();
  void Await();
  Answer ReadNested(int depth);

  std::string name_;
  EventLoop loop_;
  Timer timers_{loop_};
  OwnedStream stream_;
  std::string end_;  // why no more will come
  bool woken_ = false;
  bool heard_from_ = false;
  size_t unpumped_ = 0;
};

// Keeps a bounded number of requests under way, and hands each answer to one function, with its request's label.
class RequestPipeline {
 public:
  using Handle = std::function<void(const std::string& label, const Answer& answer)>;

  RequestPipeline(RespConnection& connection, Handle handle) : connection_(connection), handle_(std::move(handle)) {}

  void Send(std::string_view label, const RequestWords& words);

  // Waits for every answer. The connection is then free for other use.
  void Drain();

  // Drains, and changes to the database if it is another.
  void Select(uint64_t database);

 private:
  struct Sent {
    std::string label;
    size_t bytes;
  };

  void ReadOne();

  RespConnection& connection_;
  Handle handle_;
  std::deque<Sent> sent_;
  size_t bytes_ = 0;
  uint64_t database_ = UINT64_MAX;
};

}  // namespace ringcache
