#include <fmt/core.h>

#include <boost/locale/encoding_utf.hpp>

#include "common/base/json_text.h"
#include "common/monitor/http_message.h"
#include "common/session/stats/latency.h"
#include "tests/unit/support/property.h"

namespace ringcache {
namespace {

RC_GTEST_PROP(HttpParserTest, ARequestIsWholeOnlyWithItsLastByte, ()) {
  const std::string path = "/" + *TextOf("ab/.%");
  const std::string password = "x" + *TextOf("ab:=?\xe9");
  const std::string bytes = fmt::format("GET {}?{} HTTP/1.1\r\nHost: h\r\nauthorization:  Bearer  {} \r\n\r\n", path,
                                        *TextOf("a=&?/"), password);
  const ParsedHttp part = ParseHttp(bytes.substr(0, *Between<size_t>(0, bytes.size())));
  RC_ASSERT(!part.request && !part.refusal);
  const ParsedHttp whole = ParseHttp(bytes + *TextOf("GET\r\n "));
  RC_ASSERT(whole.request && whole.request->path == path && whole.request->password == password);
}

RC_GTEST_PROP(HttpParserTest, ADamagedHeadIsTakenOrRefusedOnceItEnds, ()) {
  std::string bytes = "GET /metrics HTTP/1.1\r\nAuthorization: Basic YTpiYw==\r\nContent-Length: 0\r\n";
  for (int edits = *Between(1, 5); edits > 0; --edits)
    bytes.replace(*Between<size_t>(0, bytes.size()), *Between(0, 3),
                  *TextOf({" :=\r\n\t\0\xff"
                           "9",
                           9},
                          0.05));
  const ParsedHttp parsed = ParseHttp(bytes + "\r\n\r\n");
  RC_ASSERT(parsed.request.has_value() != parsed.refusal.has_value());
}

TEST(HttpParserTest, BasicTakesEachPaddingAndOnlyTheFirstColon) {
  const auto password = [](std::string_view token) {
    return ParseHttp(fmt::format("GET / HTTP/1.0\r\nAuthorization: basic {}\r\n\r\n", token)).request->password;
  };
  EXPECT_EQ(password("YTpi"), "b");
  EXPECT_EQ(password("YTpiOg=="), "b:");
  EXPECT_EQ(password("YTpiOmM="), "b:c");
  for (const char* wrong : {"YWJj", "YTp", "====", "=", "!!!!"}) EXPECT_EQ(password(wrong), std::nullopt) << wrong;
}

RC_GTEST_PROP(JsonTextTest, AnyBytesBecomeUtf8AndUtf8StaysAsItIs, ()) {
  namespace conv = boost::locale::conv;
  const std::string text = ValidUtf8(*TextOf("a\xc3\xa9\xed\xa0\x80\xf0\x9f\xff"));
  RC_ASSERT(conv::utf_to_utf<char>(text) == text);
  RC_ASSERT(ValidUtf8(text) == text);
  RC_ASSERT(JsonString("é\"\\\n\xc3") == "\"é\\\"\\\\\\u000a\uFFFD\"");
}

class LatencyTest : public testing::Test {
 protected:
  void Command(CommandId id, Instant::duration gap, Micros takes) {
    now_ += gap;
    if (!latency_.Due()) return;
    ++timed_;
    Latency::Sample sample;
    latency_.Choose(CommandOf(id), sample, now_);
    latency_.End(sample, now_ + takes);
  }

  int64_t Count(std::string_view kind, size_t bucket) const {
    Stats stats;
    latency_.Report(stats);
    return stats[Latency::CountName(kind, bucket)];
  }

  Latency latency_;
  Instant now_ = SteadyNow();
  int timed_ = 0;
};

TEST_F(LatencyTest, SlowTrafficIsCountedExactlyAndABoundBelongsToItsBucket) {
  for (const int micros : {10, 11, 25, 6'000'000}) Command(CommandId::kGet, Micros(300), Micros(micros));
  EXPECT_EQ(Count("read", 0), 1);
  EXPECT_EQ(Count("read", 1), 2);
  EXPECT_EQ(Count("read", Latency::kBuckets - 1), 1);
}

TEST_F(LatencyTest, UnderLoadFewAreTimedAndAPatternKeepsItsShares) {
  for (int i = 0; i < 1'000'000; ++i) {
    const bool slow = i % 4 == 0;
    Command(slow ? CommandId::kSet : CommandId::kGet, Instant::duration(400 + i % 7), Micros(slow ? 20 : 5));
  }
  EXPECT_LT(timed_, 2500);
  EXPECT_NEAR(Count("read", 0), 750'000, 50'000);
  EXPECT_NEAR(Count("write", 1), 250'000, 50'000);

  latency_.ResetStride();
  Command(CommandId::kEval, Millis(1000), Micros(5));
  EXPECT_EQ(Count("script", 0), 1);
}

}  // namespace
}  // namespace ringcache
