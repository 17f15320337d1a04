// The heap, and the entries and compaction that stand on it.
#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "node/store/compactor.h"
#include "node/types/string.h"
#include "tests/unit/support/value_bench.h"

namespace ringcache {
namespace {

TEST(Heap, EverySizeIsAlignedCountedAndWastesLittle) {
  const size_t before = heap::Used();
  for (size_t size = 1; size < 300'000; size += size < 20'000 ? 1 : 997) {
    void* const blocks[] = {heap::Allocate(size), heap::Allocate(size)};
    const size_t capacity = heap::Capacity(size);
    ASSERT_GE(capacity, size);
    ASSERT_LE(capacity, size + 7 + size * 26 / 100);
    ASSERT_EQ(heap::Used() - before, heap::CapacityOf(blocks[0]) + heap::CapacityOf(blocks[1]));
    for (void* block : blocks) {
      ASSERT_GE(heap::CapacityOf(block), capacity);
      ASSERT_EQ(reinterpret_cast<uintptr_t>(block) % std::min<size_t>(size & -size, 64), 0) << size;
      heap::Free(block);
    }
  }
  EXPECT_EQ(heap::Used(), before);
}

TEST(Heap, BlocksKeepTheirBytesThroughReallocationAndCompaction) {
  struct Block {
    char* data = nullptr;
    std::string model;
  };
  const size_t before = heap::Used();
  std::vector<Block> blocks(5000);
  Random random(1);
  for (int i = 1; i <= 100'000; ++i) {
    auto& [data, model] = blocks[random.Below(blocks.size())];
    const size_t size = 1 + random.Below(size_t{8} << random.Below(i % 20'000 < 10'000 ? 13 : 5));
    const size_t kept = std::min(size, model.size());
    data = static_cast<char*>(heap::Reallocate(heap::Relocate(data), kept, size));
    ASSERT_EQ(std::string_view(data, kept), model.substr(0, kept));
    model.assign(size, static_cast<char>(i));
    CopyBytes(data, model);
    if (i % 5000 == 0) {
      if (i % 10'000 == 0) {
        heap::EndCompaction();
      } else {
        heap::BeginCompaction();
      }
    }
  }
  for (const Block& block : blocks) heap::Free(block.data);
  EXPECT_EQ(heap::Used(), before);
  while (heap::ReleaseSome()) {
  }
  EXPECT_LT(heap::Slack(), 1 << 20);
}

// The sizes and deadlines lie on both sides of each change in an entry's layout.
TEST(Entry, KeepsAllThatItHoldsThroughEveryChangeOfLayout) {
  constexpr size_t kSizes[] = {0, 1, 2, 5, 9, 100, 254, 255, 256, 257, 4095, 4096, 4097, 9000, 20'000};
  constexpr UnixMillis kFirstShort = 1'704'067'200'000;
  constexpr UnixMillis kLastShort = kFirstShort + (int64_t{1} << 40) - 1;
  constexpr UnixMillis kDeadlines[] = {kNoDeadline,    1,        kFirstShort - 1, kFirstShort, kLastShort,
                                       kLastShort + 1, INT64_MAX};
  Random random(1);
  for (const size_t key_size : {0, 1, 126, 127, 128, 70'000}) {
    ValueBench bench;
    const std::string key(key_size, 'k');
    std::string value;
    UnixMillis deadline = kNoDeadline;
    bool is_protected = false;
    bench.Edit<String>(key).Mutate().Set(value);
    for (int step = 0; step < 3000; ++step) {
      const size_t size = kSizes[random.Below(std::size(kSizes))];
      const uint64_t change = random.Below(4);
      if (change % 2 == 0) deadline = kDeadlines[random.Below(std::size(kDeadlines))];
      if (change == 0) {
        value.assign(size, static_cast<char>(step));
        bench.Edit<String>(key).Mutate().Set(value, deadline);
      } else if (change == 1) {
        value.resize(std::max(size, value.size()));
        bench.Edit<String>(key).Mutate().Extend(size);
      } else if (change == 2) {
        bench.Edit<String>(key).MutateKey().SetDeadline(deadline);
      } else {
        bench.Edit<String>(key).MutateKey().SetProtected(is_protected = !is_protected);
      }
      const auto string = bench.Read<String>(key);
      ASSERT_TRUE(string.exists() && string.status().ok());
      ASSERT_TRUE(string.cell().entry().key() == key && string->Get() == value) << key_size << " " << step;
      ASSERT_EQ(string.cell().deadline(), deadline);
      ASSERT_EQ(string.cell().entry().is_protected(), is_protected);
      const Census& census = bench.keyspace().totals(0).census;
      ASSERT_EQ(census.expiring, deadline != kNoDeadline ? 1 : 0);
      ASSERT_EQ(census.disposable, deadline != kNoDeadline && !is_protected ? 1 : 0);
    }
  }
}

TEST(Compactor, ClosesTheGapsThatDeletedKeysLeave) {
  constexpr int kKeys = 40'000;
  const auto value_of = [](int i) {
    return std::string(i % 11 == 0 ? 4000 + i % 12'000 : i % 300, static_cast<char>(i));
  };
  ValueBench bench;
  for (int i = 0; i < kKeys; ++i) bench.Edit<String>(std::to_string(i)).Mutate().Set(value_of(i));
  for (int i = 0; i < kKeys; ++i) {
    if (i % 7 != 0) bench.Edit<String>(std::to_string(i)).MutateKey().Remove();
  }
  while (bench.keyspace().reaper().FreeSome()) {
  }
  const size_t used = heap::Used();
  const size_t slack = heap::Slack();
  ASSERT_GT(heap::Reclaimable(), 2 * used);

  Compactor compactor(bench.keyspace());
  while (compactor.CompactSome()) {
  }
  EXPECT_EQ(heap::Used(), used);
  EXPECT_EQ(heap::Reclaimable(), 0);
  EXPECT_LT(heap::Slack(), slack / 5);
  for (int i = 0; i < kKeys; i += 7) ASSERT_EQ(bench.Read<String>(std::to_string(i))->Get(), value_of(i));
}

}  // namespace
}  // namespace ringcache
