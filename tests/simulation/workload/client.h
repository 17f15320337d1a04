// A simulated RESP client, for one simulated thread. Its calls block. It connects to a random router, again whenever it
// has lost its connection, and never repeats a request.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "tests/simulation/checker/history.h"
#include "tests/simulation/cluster/cluster.h"

namespace ringcache::simulation {

using Words = std::vector<std::string>;

Words Concatenate(std::initializer_list<Words> parts);

// A reply in RESP2.
struct Value {
  bool error = false;
  bool null = false;
  std::string text;  // of a string, an error or a number
  std::vector<Value> items;
};

struct Response {
  Attempt attempt;
  Value value;  // the reply to the last command, if the attempt is done
};

class Client {
 public:
  enum class Role : uint8_t {
    kAny,
    kReader,  // it uses only the first router, and must not write
    kWriter,  // it uses only the others
  };

  Client(Cluster& cluster, int database, Role role = Role::kAny)
      : cluster_(cluster), database_(database), role_(role) {}

  Role role() const { return role_; }

  int database() const { return database_; }

  // Sends all the requests at once, and waits for their replies. A request is one command, or several that are wrapped
  // in MULTI and EXEC. It fails the run if a reply is an error that no fault explains, or never comes, or if EXEC
  // gives nil without a WATCH.
  std::vector<Response> Pipeline(const std::vector<std::vector<Words>>& requests);

  Response Send(const Words& command) { return Pipeline({{command}}).front(); }

  // Repeats a read until it is answered.
  Value Insist(const Words& command);

  // Sends WATCH and then a read. If it returns the read's reply, the next request is to be a transaction.
  std::optional<Value> WatchAndRead(const Words& keys, const Words& read);

  void Disconnect();

  // From now on it waits this long before each read of its connection.
  void set_read_delay(Duration delay) { read_delay_ = delay; }

 private:
  void Connect();

  // Writes what it can of the output meanwhile. Nothing if the connection ends first.
  std::optional<Value> ReadReply();
  Outcome OutcomeOf(const std::optional<Value>& reply);

  Cluster& cluster_;
  int database_;
  Role role_;
  Endpoint* endpoint_ = nullptr;
  const Process* router_ = nullptr;
  uint64_t connection_ = 0;
  bool watching_ = false;
  Duration read_delay_{};
  std::string output_;
  std::string input_;
  Condition changed_;
};

}  // namespace ringcache::simulation
