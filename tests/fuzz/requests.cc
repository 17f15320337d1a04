// What a client sends: to the parser alone, to an engine, and to a whole standalone server.
#include <algorithm>

#include "common/resp/reply_reader.h"
#include "node/server/standalone_backend.h"
#include "tests/fuzz/bare_engine.h"
#include "tests/fuzz/targets.h"

namespace ringcache::fuzz {
namespace {

struct Parsed {
  std::vector<std::vector<std::string>> requests;
  Error error = Error::kNone;

  bool operator==(const Parsed&) const = default;
};

// Each piece moves the input, as a connection's buffer may.
Parsed ParseInPieces(std::string_view input, size_t piece, bool authenticated) {
  Parsed all;
  RequestParser parser;
  parser.set_authenticated(authenticated);
  for (size_t arrived = piece; all.error == Error::kNone;) {
    const std::string_view visible = input.substr(0, arrived);
    const std::vector<char> moved(visible.begin(), visible.end());
    std::vector<std::string_view> args;
    std::string rewritten;
    const ParsedRequest parsed = parser.Parse({moved.data(), moved.size()}, args, rewritten);
    all.error = parsed.error;
    if (parsed.consumed == 0) {
      if (arrived >= input.size()) break;
      arrived += piece;
      continue;
    }
    all.requests.emplace_back(args.begin(), args.end());
    std::vector<std::string_view> again;
    Check(args.empty() || std::ranges::equal(ParseWhole(parsed.bytes, again).args, args),
          "a node finds the words that the router found");
    input.remove_prefix(parsed.consumed);
    arrived -= parsed.consumed;
  }
  return all;
}

std::vector<std::string_view> LinesOf(std::string_view text) {
  std::vector<std::string_view> lines;
  for (; !text.empty(); text.remove_prefix(lines.back().size()))
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size()) + 1));
  return lines;
}

}  // namespace

void Resp(std::string_view input) {
  const bool authenticated = input.size() % 4 != 0;
  Check(ParseInPieces(input, input.size(), authenticated) == ParseInPieces(input, 1 + input.size() / 40, authenticated),
        "requests are the same however they are cut");
  for (ReplyReader reader(input); !reader.rest().empty();)
    Check(!reader.RawValue().empty(), "a reader of replies always moves on");
}

void Commands(std::string_view input) {
  BareEngine& primary = BareEngine::Take(0);
  Journal& journal = primary.engine().journal();
  journal.set_on(true);
  for (const std::string_view line : LinesOf(input)) {
    RequestParser parser;
    RequestBatch batch;
    if (batch.Add(parser, line).consumed == 0) continue;
    const std::string reply = primary.Run(batch.requests().front());
    if (primary.engine().busy() || BareEngine::Crowded()) return;
    Check(reply.size() > 1 << 16 || ReplyReader(reply).RawValue().size() == reply.size(), "a command has one reply");
  }
  const auto record = journal.CloseRecord(false);
  if (!record) return;
  BareEngine& replica = BareEngine::Take(1);
  replica.engine().Replay(record->body());
  Check(replica.Digest() == primary.Digest(), "the journal makes the same keys");
  replica.CheckSnapshot(input);
}

void Client(std::string_view input) {
  FakeClock clock;
  EventLoop loop;
  FrontEndGroup group{{.standalone = true}};
  EngineRunner runner(loop, clock, true);
  StandaloneBackend backend(group, runner, TightLimits());
  // A blank line turns to the other client.
  std::array<std::shared_ptr<MemoryStream>, 2> clients;
  for (const std::string_view line : LinesOf(input)) {
    if (line == "\n") std::swap(clients[0], clients[1]);
    if (!clients[0] || clients[0]->closed()) {
      clients[0] = std::make_shared<MemoryStream>(loop);
      backend.front_end().Accept(OwnedStream(clients[0]));
    }
    clients[0]->Receive(line);
    clock.micros += 1000;
    if (!Settle(runner) || BareEngine::Crowded()) return;
  }
}

}  // namespace ringcache::fuzz
