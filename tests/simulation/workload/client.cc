#include "tests/simulation/workload/client.h"

#include <algorithm>
#include <utility>

#include "common/base/log.h"
#include "common/base/status.h"

namespace ringcache::simulation {
namespace {

// Far longer than any fault lasts.
constexpr Duration kLongestWait = 60s;

void Encode(const Words& command, std::string& out) {
  out += fmt::format("*{}\r\n", command.size());
  for (const std::string& word : command) out += fmt::format("${}\r\n{}\r\n", word.size(), word);
}

// Takes one value from the front of `bytes`. Nothing if it has not all arrived.
std::optional<Value> Decode(std::string_view& bytes) {
  const size_t end = bytes.find("\r\n");
  if (end == std::string_view::npos) return std::nullopt;
  const char type = bytes.front();
  Value value{.error = type == '-', .text = std::string(bytes.substr(1, end - 1))};
  bytes.remove_prefix(end + 2);
  if (type != '$' && type != '*') return value;
  const int64_t size = std::stoll(std::exchange(value.text, {}));
  value.null = size < 0;
  if (type == '$' && !value.null) {
    if (std::ssize(bytes) < size + 2) return std::nullopt;
    value.text = bytes.substr(0, size);
    bytes.remove_prefix(size + 2);
  }
  while (type == '*' && std::ssize(value.items) < size) {
    std::optional<Value> item = Decode(bytes);
    if (!item) return std::nullopt;
    value.items.push_back(std::move(*item));
  }
  return value;
}

std::string Abridged(const Value& value) {
  std::string text = value.null ? "nil" : value.text.substr(0, value.error ? 100 : 12);
  for (size_t i = 0; i < std::min<size_t>(value.items.size(), 4); ++i) text += " (" + Abridged(value.items[i]) + ")";
  return text;
}

std::string Abridged(const std::vector<Words>& request) {
  std::string text;
  for (const Words& command : request) {
    for (const std::string& word : command) (text += ' ').append(word, 0, 12);
    text += ';';
  }
  return text;
}

}  // namespace

Words Concatenate(std::initializer_list<Words> parts) {
  Words words;
  for (const Words& part : parts) words.insert(words.end(), part.begin(), part.end());
  return words;
}

void Client::Connect() {
  static uint64_t connections = 0;
  while (endpoint_ == nullptr) {
    const size_t first = role_ == Role::kWriter ? 1 : 0;
    const size_t end = role_ == Role::kReader ? 1 : cluster_.routers().size();
    const RouterServer& router = cluster_.routers()[first + Below(end - first)];
    connection_ = ++connections;
    endpoint_ = &Endpoint::Connect(router.address());
    endpoint_->on_change = [this] { changed_.NotifyAll(); };
    changed_.WaitFor(1s, [&] { return endpoint_->connected() || !endpoint_->failure().empty(); });
    router_ = router.machine().process;
    Encode({"SELECT", std::to_string(database_)}, output_);
    if (endpoint_->connected() && router_ != nullptr && ReadReply()) {
      log::Info("connection {} is to {}, in database {}", connection_, router.name(), database_);
    } else {
      Disconnect();
      Sleep(Between(10ms, 100ms));
    }
  }
}

void Client::Disconnect() {
  if (endpoint_ != nullptr) std::exchange(endpoint_, nullptr)->Close();
  input_.clear();
  output_.clear();
}

std::optional<Value> Client::ReadReply() {
  for (const Duration began = Now(); endpoint_ != nullptr;) {
    std::string_view rest = input_;
    if (std::optional<Value> value = Decode(rest)) {
      input_.erase(0, input_.size() - rest.size());
      return value;
    }
    if (!output_.empty()) output_.erase(0, endpoint_->Write(output_).value_or(output_.size()));
    const bool woken = changed_.WaitFor(1s, [&] {
      return endpoint_->readable() || !endpoint_->failure().empty() || (!output_.empty() && endpoint_->writable());
    });
    if (Now() - began > kLongestWait) cluster_.Fail(fmt::format("connection {} gets no reply", connection_));
    if (endpoint_->readable()) {
      if (read_delay_ != Duration()) Sleep(read_delay_);
      input_ += endpoint_->Read(SIZE_MAX);
    } else if (!endpoint_->failure().empty() || (!woken && router_->ended())) {
      // A router that has lost power says nothing. A real client learns of it by TCP keepalive.
      Disconnect();
    }
  }
  return std::nullopt;
}

Outcome Client::OutcomeOf(const std::optional<Value>& reply) {
  if (!reply) return Outcome::kUnknown;
  for (const Value& item : reply->items) {
    if (item.error && OutcomeOf(item) != Outcome::kRefused) cluster_.Fail("a step of a transaction got: " + item.text);
  }
  if (!reply->error) return Outcome::kDone;
  const auto is = [&](Error error) {
    const std::string_view text = ErrorText(error);
    const size_t detail = text.rfind("{}");
    return reply->text.find(detail == std::string_view::npos ? text : text.substr(detail + 2)) != std::string::npos;
  };
  if (is(Error::kShardLost)) return Outcome::kUnknown;
  if (!is(Error::kShardDown) && !is(Error::kNoSuchKey) && !is(Error::kScriptUnknown) &&
      reply->text.find("MISCONF") == std::string::npos)
    cluster_.Fail(fmt::format("connection {} got the error: {}", connection_, reply->text));
  return Outcome::kRefused;
}

std::vector<Response> Client::Pipeline(const std::vector<std::vector<Words>>& requests) {
  Connect();
  const Duration began = Now();
  for (const std::vector<Words>& request : requests) {
    if (request.size() > 1) Encode({"MULTI"}, output_);
    for (const Words& command : request) Encode(command, output_);
    if (request.size() > 1) Encode({"EXEC"}, output_);
  }
  std::vector<Response> responses;
  for (const std::vector<Words>& request : requests) {
    std::optional<Value> reply;
    for (size_t replies = request.size() > 1 ? request.size() + 2 : 1; replies != 0; --replies) reply = ReadReply();
    log::Info("connection {} sent at {:.6f}{} got {}", connection_, began / 1.0s, Abridged(request),
              reply ? Abridged(*reply) : "no reply");
    if (request.size() > 1 && !std::exchange(watching_, false) && reply && reply->null)
      cluster_.Fail(fmt::format("connection {} got nil from EXEC without a WATCH", connection_));
    responses.push_back({{connection_, began, Now(), OutcomeOf(reply)}, std::move(reply).value_or(Value())});
  }
  return responses;
}

std::optional<Value> Client::WatchAndRead(const Words& keys, const Words& read) {
  std::vector<Response> responses = Pipeline({{Concatenate({{"WATCH"}, keys})}, {read}});
  watching_ = responses[0].attempt.done() && responses[1].attempt.done();
  if (watching_) return std::move(responses[1].value);
  Disconnect();
  return std::nullopt;
}

Value Client::Insist(const Words& command) {
  for (;; Sleep(100ms)) {
    Response response = Send(command);
    if (response.attempt.done()) return std::move(response.value);
  }
}

}  // namespace ringcache::simulation
