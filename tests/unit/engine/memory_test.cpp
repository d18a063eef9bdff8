#include <filesystem>
#include <fstream>

#include "base/usable_cores.h"
#include "engine/run/progress.h"
#include "tests/unit/engine/fixture.h"

namespace cudacheck::engine {
namespace {

TEST(DeviceMemory, KnowsLiveAndFreedObjectsToTheByte) {
  Rig rig;
  const Address base = rig.Allocate(25);
  EXPECT_EQ(rig.memory->Find(base + 99).value_or(ObjectView{}).range, (Range{base, 100}));
  EXPECT_FALSE(rig.memory->Find(base + 100));
  EXPECT_EQ(rig.memory->LiveBytes(), 100u);
  rig.memory->Free(base);
  EXPECT_TRUE(rig.memory->Find(base).value_or(ObjectView{}).freed);
  EXPECT_NE(rig.Allocate(25), base);
  EXPECT_FALSE(rig.memory->Allocate(uint64_t{1} << 50, MemoryKind::kDevice));
}

TEST(DeviceMemory, ReleasesTheOldestFreedAddressFirst) {
  Rig rig;
  const Address first = rig.Allocate(1);
  rig.memory->Free(first);
  while (rig.released.empty()) rig.memory->Free(rig.Allocate(1));
  EXPECT_EQ(rig.released, std::vector{first});
}

TEST(DeviceMemory, ManagedBytesAreTheHosts) {
  Rig rig;
  const Address base = rig.memory->Allocate(8, MemoryKind::kManaged).value_or(0);
  rig.memory->Set(base, 7, 8);
  EXPECT_EQ(reinterpret_cast<const char*>(base)[7], 7);
}

TEST(DeviceMemory, UnwrittenStretchesTravelWithAnOverlappingCopy) {
  Rig rig;
  const Address base = rig.Allocate(100);
  rig.memory->Set(base, 0, 100);
  rig.memory->Set(base + 200, 0, 200);
  rig.memory->Copy(base + 50, base, 300);
  EXPECT_EQ(rig.DefinednessOf({base, 400}).never_written, (std::vector<Range>{{base + 150, 100}}));
}

class RegisteredMemory : public testing::Test {
 protected:
  Outcome Run(const std::string& body) {
    rig.faults.clear();
    return rig.Run(KernelWith(body), "k", 1, 64, {low.begin, 0});
  }

  Rig rig;
  std::vector<uint32_t> host = std::vector<uint32_t>(64);
  const Range low{AddressOf(host.data()), 128}, high{low.end(), 128};
};

TEST_F(RegisteredMemory, HalvesThatTouchAreOneObjectToAKernel) {
  rig.memory->Attach(high);
  rig.memory->Attach(low);
  EXPECT_EQ(rig.memory->Find(high.begin).value_or(ObjectView{}).range, high);
  Run("st.global.u32 [at], t;");
  EXPECT_TRUE(rig.faults.empty());
  EXPECT_EQ(host[63], 63u);

  rig.memory->Detach(high.begin);
  EXPECT_FALSE(rig.memory->Find(high.begin));
  Run("st.global.u32 [at], t;");
  ASSERT_EQ(rig.faults.size(), 1u);
  EXPECT_EQ(std::get<BadAccess>(rig.faults[0]).address, high.begin);
}

TEST_F(RegisteredMemory, APoolBlockOutlivesTheJoining) {
  rig.memory->Attach(high);
  rig.memory->AddPoolBlock({high.begin, 16});
  rig.memory->Attach(low);
  const Extent* block = rig.memory->ExtentOf(high.begin);
  EXPECT_EQ(block->range.size, 16u);
  EXPECT_EQ(block->object->range, (Range{low.begin, 256}));
}

TEST_F(RegisteredMemory, AWriteToAReadOnlyPartIsFatal) {
  rig.memory->Attach(low);
  rig.memory->Attach(high, Protection::kReadOnly);
  EXPECT_EQ(Run("ld.global.u32 x, [at]; setp.lt.u32 p, t, 32; @p st.global.u32 [at], 1;"),
            Outcome::kDone);
  for (const char* write : {"st.global.u32 [at], 1;", "red.global.add.u32 [at], 1;"}) {
    EXPECT_EQ(Run(write), Outcome::kIllegalAddress);
    ASSERT_EQ(rig.faults.size(), 1u);
    EXPECT_EQ(std::get<KernelAbort>(rig.faults[0]).kind, KernelAbort::Kind::kReadOnlyWrite);
    EXPECT_EQ(std::get<KernelAbort>(rig.faults[0]).site.thread.x, 32u);
  }
  EXPECT_EQ(host[32], 0u);
}

TEST(UsableCores, TakesTheTightestQuotaAboveTheGroup) {
  const std::filesystem::path root =
      testing::TempDir() + "cudacheck_cgroup_" + std::to_string(getpid());
  std::filesystem::create_directories(root / "proc/self");
  std::filesystem::create_directories(root / "sys/fs/cgroup/job/step");
  std::ofstream(root / "proc/self/cgroup") << "0::/job/step\n";
  std::ofstream(root / "sys/fs/cgroup/job/step/cpu.max") << "max 100000\n";
  EXPECT_EQ(CgroupCores(root), std::nullopt);
  std::ofstream(root / "sys/fs/cgroup/job/cpu.max") << "250000 100000\n";
  EXPECT_EQ(CgroupCores(root), 3u);
  std::filesystem::remove_all(root);
}

TEST(Progress, ProjectsTheTimeAndAdvisesOnAHopelessSize) {
  EXPECT_TRUE(DescribeProgress(2, 100, 200).ends_with("about 2 s to go"));
  EXPECT_EQ(DescribeProgress(2, 1, 1801),
            "has run for 2 s on the CPU: 1 of 1801 blocks are done, about 60 minutes "
            "to go; try a smaller input, or a GPU");
}

TEST(Progress, TheLaunchesOfAKernelShareTheTimeOfTheNextNote) {
  Rig rig;
  const Launch launch{"_Z4scanPi", {2}};
  std::atomic<int64_t> next_note_seconds = 0;
  Progress(rig, launch, next_note_seconds).Update(1);
  Progress(rig, launch, next_note_seconds).Update(1);
  EXPECT_EQ(rig.notes.size(), 1u);
}

}  // namespace
}  // namespace cudacheck::engine
