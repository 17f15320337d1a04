#include "common/base/cgroup.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <string>

namespace ringcache {
namespace {

constexpr const char* kUnlimited = "9223372036854771712";  // as version 1 writes it

class CgroupTest : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = testing::TempDir() + "ringcache-cgroup-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    root_ = name;
    Write("proc/self/mountinfo", "22 1 254:0 / / rw,relatime shared:1 - ext4 /dev/vda rw");
  }
  void TearDown() override { std::filesystem::remove_all(root_); }

  void Write(const std::string& path, const std::string& line) {
    std::filesystem::create_directories((root_ / path).parent_path());
    std::ofstream(root_ / path, std::ios::app) << line << '\n';
  }
  void Join(const std::string& line) { Write("proc/self/cgroup", line); }
  void Mount(const std::string& group, const std::string& directory, const std::string& filesystem) {
    Write("proc/self/mountinfo", "30 22 0:26 " + group + " " + directory + " rw,nosuid shared:4 - " + filesystem);
  }
  std::optional<uint64_t> Limit() const { return CgroupMemoryLimit(root_); }

 private:
  std::filesystem::path root_;
};

TEST_F(CgroupTest, APathMayHaveColonsInVersion1) {
  Join("10:pids:/elsewhere");
  Join("9:memory:/a/b.slice:cri-containerd:ID");
  Mount("/", "/sys/fs/cgroup/memory", "cgroup cgroup rw,memory");
  Write("sys/fs/cgroup/memory/memory.limit_in_bytes", kUnlimited);
  Write("sys/fs/cgroup/memory/elsewhere/memory.limit_in_bytes", "1");
  Write("sys/fs/cgroup/memory/a/b.slice:cri-containerd:ID/memory.limit_in_bytes", "1000");
  EXPECT_EQ(Limit(), 1000);
}

TEST_F(CgroupTest, TheSmallestOfNestedLimitsHolds) {
  Join("0::/pods/pod:1/container");
  Mount("/", "/sys/fs/cgroup", "cgroup2 cgroup2 rw,nsdelegate");
  Write("sys/fs/cgroup/pods/pod:1/container/memory.max", "max");
  EXPECT_EQ(Limit(), std::nullopt);
  Write("sys/fs/cgroup/pods/memory.max", "3000");
  Write("sys/fs/cgroup/pods/pod:1/memory.max", "2000");
  EXPECT_EQ(Limit(), 2000);
}

TEST_F(CgroupTest, InANamespaceTheGroupIsTheMountItself) {
  Join("0::/");
  Mount("/", "/sys/fs/cgroup", "cgroup2 cgroup rw");
  Write("sys/fs/cgroup/memory.max", "1000");
  EXPECT_EQ(Limit(), 1000);
}

TEST_F(CgroupTest, AMountMayShowOnlyPartOfTheTree) {
  Join(R"(4:cpu,memory:/my\x2dbox:1/service)");
  Mount(R"(/my\134x2dbox:1)", R"(/control\040groups)", "cgroup cgroup rw,cpu,memory");
  Mount("/another", "/another", "cgroup cgroup rw,cpu,memory");
  Write("another/memory.limit_in_bytes", "1");
  Write("control groups/memory.limit_in_bytes", "2000");
  Write("control groups/service/memory.limit_in_bytes", "1000");
  EXPECT_EQ(Limit(), 1000);
}

TEST_F(CgroupTest, Version1ReportsALimitAboveTheMount) {
  Join("9:memory:/task/container");
  Join("0::/task/container");
  Mount("/task/container", "/sys/fs/cgroup/memory", "cgroup cgroup rw,memory");
  Mount("/", "/sys/fs/cgroup/unified", "cgroup2 cgroup2 rw");
  Write("sys/fs/cgroup/memory/memory.limit_in_bytes", kUnlimited);
  Write("sys/fs/cgroup/memory/memory.stat", "cache 5\nhierarchical_memory_limit 1000\ntotal_cache 5");
  EXPECT_EQ(Limit(), 1000);
}

TEST_F(CgroupTest, NothingLimitsAProcessOutsideEveryMount) {
  EXPECT_EQ(Limit(), std::nullopt);
  Join("0::/../outside");
  Mount("/", "/sys/fs/cgroup", "cgroup2 cgroup rw");
  Write("sys/fs/cgroup/memory.max", "1000");
  EXPECT_EQ(Limit(), std::nullopt);
}

}  // namespace
}  // namespace ringcache
