// Sorted sets, geo and HyperLogLog: what the comparison with Redis cannot show.
#include <algorithm>
#include <cmath>

#include "common/base/numbers.h"
#include "common/base/random.h"
#include "node/engine/dispatch/engine.h"
#include "node/types/geo.h"
#include "node/types/hyperloglog.h"
#include "tests/unit/support/command_test.h"

namespace ringcache {
namespace {

using SortedSetCommandTest = CommandTest;

TEST_F(SortedSetCommandTest, AKeyMadeWithNxMayStillBeEvicted) {
  Run("ZADD z NX 1 a");
  Run("EXPIRE z 100");
  Run("SET lock me NX EX 100");
  EXPECT_EQ(engine().keyspace().totals(0).census.disposable, 1);
}

TEST_F(SortedSetCommandTest, ScoresAreSpelledAsByRedis72) {
  for (const auto& [given, spelled] : {std::pair("0.1", "0.1"),
                                       {"-0", "0"},
                                       {"1e23", "99999999999999990000000"},
                                       {"1626983080611305.8", "1626983080611305.7"},
                                       {"1e126", "9.999999999999999e+125"},
                                       {"4e-324", "5e-324"},
                                       {"1.7976931348623157e308", "1.7976931348623157e+308"}}) {
    RunWords({"ZADD", "z", given, "a"});
    EXPECT_EQ(Run("ZSCORE z a"), Bulk(spelled));
  }
}

TEST(DoubleTextTest, ReadsBackAsTheSameDouble) {
  Random random(1);
  for (int i = 0; i < 100000; ++i) {
    const auto value = std::bit_cast<double>(random.Next() >> (i % 16 == 0 ? random.Below(64) : 0));
    double read = 0;
    ASSERT_TRUE(std::isnan(value) || (ParseDouble(DoubleText(value), read) && read == value)) << value;
  }
}

class GeoTest : public CommandTest {
 protected:
  GeoTest() { Run("GEOADD g 0.03 0 far -0.02 0 middle 0.01 0 near 1 0 outside"); }
};

TEST_F(GeoTest, MatchesAreSortedByDistance) {
  EXPECT_EQ(Run("GEOSEARCH g FROMLONLAT 0 0 BYRADIUS 9 km ASC"), Bulks({"near", "middle", "far"}));
  EXPECT_EQ(Run("GEOSEARCH g FROMLONLAT 0 0 BYRADIUS 9 km DESC"), Bulks({"far", "middle", "near"}));
  EXPECT_EQ(Run("GEOSEARCH g FROMLONLAT 0 0 BYRADIUS 9 km COUNT 2"), Bulks({"near", "middle"}));
}

TEST_F(GeoTest, AnyStopsAtTheFirstMatchesInTheOrderOfScores) {
  EXPECT_EQ(Run("GEOSEARCH g FROMLONLAT 0 0 BYRADIUS 9 km COUNT 1 ANY"), Bulks({"middle"}));
  EXPECT_EQ(Run("GEOSEARCH g FROMLONLAT 0 0 BYRADIUS 9 km ANY"), Failure(Error::kGeoAnyWithoutCount));
}

TEST(GeoAreaTest, TheCoverHoldsEveryPointInsideExactlyOnce) {
  Random random(1);
  const auto between = [&](double limit) {
    return (static_cast<double>(random.Below(1 << 30)) / (1 << 29) - 1) * limit;
  };
  const auto near = [&](geo::Point point, double degrees) {
    const double longitude = point.longitude + between(degrees);
    return geo::Point{random.Below(2) == 0 ? std::remainder(longitude, 360) : std::clamp(longitude, -180.0, 180.0),
                      std::clamp(point.latitude + between(degrees), -85.05112878, 85.05112878)};
  };
  int inside = 0;
  for (int i = 0; i < 3000; ++i) {
    const double size = i % 100 == 0 ? INFINITY : std::pow(10, 3.7 + between(3.7));
    const bool is_box = i % 2 == 1;
    const geo::Area area{near({}, 200), is_box, size, is_box ? size * std::pow(10, between(1)) : size};
    const std::vector<geo::ScoreRange> cover = area.Cover();
    for (int j = 0; j < 40; ++j) {
      const double score = geo::ScoreOf(near(area.center, std::min(360.0, size / 1e5 * (1 + j % 8))));
      if (!area.DistanceTo(geo::PointOf(score))) continue;
      ++inside;
      ASSERT_EQ(
          std::ranges::count_if(cover, [&](const auto& range) { return score >= range.begin && score < range.end; }), 1)
          << i;
    }
  }
  EXPECT_GT(inside, 10000);
}

TEST(HyperLogLogTest, AgreesWithPlainRegistersAsItTurnsDense) {
  Random random(1);
  for (const size_t spread : {size_t{40}, hyperloglog::kRegisterCount}) {
    hyperloglog::Registers model{};
    hyperloglog::Revision revision(hyperloglog::Empty());
    for (int i = 1; i <= 3000; ++i) {
      const size_t index = hyperloglog::kRegisterCount - 1 - random.Below(spread);
      const auto value = static_cast<uint8_t>(1 + random.Below(1 + i / 100));
      ASSERT_TRUE(revision.Raise({index, value}));
      model[index] = std::max(model[index], value);
      if (i % 100 != 0) continue;
      hyperloglog::Registers registers{};
      ASSERT_TRUE(hyperloglog::MergeInto(registers, revision.bytes()));
      ASSERT_EQ(registers, model);
    }
    EXPECT_EQ(hyperloglog::IsDense(revision.bytes()), spread > 40);
    ASSERT_TRUE(revision.Raise({0, 33}));
    EXPECT_TRUE(hyperloglog::IsDense(revision.bytes()));
  }
}

using HyperLogLogCommandTest = CommandTest;

TEST_F(HyperLogLogCommandTest, ACorruptValueIsRefusedAndLeftAsItWas) {
  Random random(1);
  int refused = 0;
  for (int i = 0; i < 500; ++i) {
    std::string value(hyperloglog::Empty().substr(0, 16));
    hyperloglog::ForgetEstimate(value);
    for (size_t left = random.Below(12); left > 0; --left) value += static_cast<char>(random.Next());
    RunWords({"SET", "h", value});
    for (const char* line : {"PFCOUNT h", "PFCOUNT other h", "PFMERGE other h", "PFMERGE h"}) {
      ASSERT_EQ(Run(line), Failure(Error::kCorruptHyperLogLog));
    }
    // PFADD reads only as far as its registers.
    if (Run("PFADD h a b c d e f") != Failure(Error::kCorruptHyperLogLog)) continue;
    ++refused;
    ASSERT_EQ(Run("GET h"), Bulk(value));
  }
  EXPECT_GT(refused, 100);
  EXPECT_EQ(Run("EXISTS other"), Integer(0));
}

}  // namespace
}  // namespace ringcache
