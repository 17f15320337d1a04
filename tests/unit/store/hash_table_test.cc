#include "node/store/hash_table.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace ringcache {
namespace {

struct Item {
  std::string key;
  uint64_t hash;
  bool present = false;
  int visits = 0;
};

struct ItemTraits {
  using Item = ringcache::Item;
  using Summary = NoSummary;
  static std::string_view Key(const Item& item) { return item.key; }
};

// The model is each item's `present`.
class HashTableTest : public testing::Test {
 protected:
  HashTableTest() {
    for (int i = 0; i < 30'000; ++i) items.push_back({std::to_string(i), HashKey(std::to_string(i))});
  }

  void Put(Item& item, bool present) {
    ASSERT_EQ(table.Find(item.key, item.hash), item.present ? &item : nullptr);
    if (present != item.present) {
      if (present) {
        table.Insert(item.hash, &item);
      } else {
        table.Erase(item.hash, &item);
      }
    }
    item.present = present;
  }
  void PutAll(std::span<Item> some, bool present) {
    for (Item& item : some) Put(item, present);
  }

  void ExpectSameAsModel() {
    table.ForEach([](Item* item) { ++item->visits; });
    size_t size = 0;
    for (Item& item : items) {
      ASSERT_EQ(std::exchange(item.visits, 0), item.present ? 1 : 0);
      ASSERT_EQ(table.Contains(item.hash, &item), item.present);
      size += item.present ? 1 : 0;
    }
    EXPECT_EQ(table.size(), size);
    EXPECT_EQ(table.bytes(), heap::Used() - heap_before);
  }

  size_t heap_before = heap::Used();
  std::vector<Item> items;
  HashTable<ItemTraits> table;
  Random random{1};
};

TEST_F(HashTableTest, AgreesWithAModelAsItGrowsAndShrinks) {
  for (const uint64_t percent_present : {1, 95, 50, 2, 70}) {
    for (size_t i = 0; i < 3 * items.size(); ++i) {
      Put(items[random.Below(items.size())], random.Below(100) < percent_present);
    }
    ExpectSameAsModel();
  }
  PutAll(items, false);
  EXPECT_EQ(heap::Used(), heap_before);
}

TEST_F(HashTableTest, ItsMemoryFollowsItsSizeBothWays) {
  for (Item& item : items) {
    Put(item, true);
    ASSERT_LE(heap::Used() - heap_before, 128 + 13 * table.size());
  }
  PutAll(std::span(items).subspan(100), false);
  EXPECT_LE(table.bytes(), 32 * table.size());
}

// That is the order in which a copy of another table gets its items.
TEST_F(HashTableTest, ItemsMayComeAndGoInHashOrder) {
  std::ranges::sort(items, {}, &Item::hash);
  PutAll(items, true);
  ExpectSameAsModel();
  EXPECT_LE(table.bytes(), 16 * table.size());
  PutAll(std::span(items).first(items.size() - 5), false);
  ExpectSameAsModel();
  for (int i = 0; i < 100; ++i) EXPECT_TRUE(table.Pick(random)->present);
}

TEST_F(HashTableTest, AScanListsEachLastingItemExactlyOnceAcrossResizes) {
  const auto lasting = std::span(items).first(500);
  const auto passing = std::span(items).subspan(500);
  PutAll(lasting, true);
  for (const size_t count : {1, 10, 400}) {
    uint64_t position = 0;
    int pages = 0;
    do {
      position = table.Scan(position, count, [](Item* item) { ++item->visits; });
      ASSERT_LT(position, uint64_t{1} << ScanCursor::kPositionBits);
      if (++pages % (1 + 200 / count) != 0) continue;
      const size_t kept = random.Below(passing.size()) >> random.Below(8);
      PutAll(passing.first(kept), true);
      PutAll(passing.subspan(kept), false);
    } while (position != 0);
    for (Item& item : lasting) ASSERT_EQ(std::exchange(item.visits, 0), 1);
    for (Item& item : passing) ASSERT_LE(std::exchange(item.visits, 0), 1);
  }
}

TEST_F(HashTableTest, PicksReachEveryItemAboutEquallyOften) {
  const auto some = std::span(items).first(2000);
  PutAll(some, true);
  for (size_t i = 0; i < 100 * some.size(); ++i) ++table.Pick(random)->visits;
  for (const Item& item : some) ASSERT_NEAR(item.visits, 100, 60);
}

TEST_F(HashTableTest, ItIsTakenApartInBoundedSteps) {
  PutAll(items, true);
  for (bool more = true; more;) {
    unsigned disposed = 0;
    more = table.DrainSome([&](Item* item) {
      item->present = false;
      ++disposed;
    });
    EXPECT_LE(disposed, Segment::kMaxItems);
  }
  ExpectSameAsModel();
}

TEST(Bucket, BothWaysOfMatchingAgreeAndIgnoreThePointers) {
  Random random(1);
  Bucket bucket{};
  for (int i = 0; i < 2000; ++i) {
    const auto place = static_cast<int>(random.Below(Bucket::kPlaces));
    const char* const item = reinterpret_cast<const char*>(&bucket) + random.Below(sizeof(bucket));
    bucket.SetTag(place, random.Below(4) * 85);
    bucket.Point(place, item);
    bucket.CountOverflow(1);
    ASSERT_EQ(bucket.Get(place), item);
    for (int tag = 0; tag < 256; ++tag) ASSERT_EQ(bucket.Match(tag), bucket.MatchPortably(tag));
  }
}

}  // namespace
}  // namespace ringcache
