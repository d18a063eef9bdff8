// What kernels call: malloc, free and child launches.
#include <thread>

#include "engine/memory/device_heap.h"
#include "tests/unit/engine/fixture.h"

namespace cudacheck::engine {
namespace {

// These two keep the block in q.
std::string Malloc(uint64_t size) {
  return "{ .param .b64 size; .param .b64 block; st.param.b64 [size], " + std::to_string(size) +
         "; call (block), malloc, (size); ld.param.b64 q, [block]; }";
}
constexpr char kFree[] = "{ .param .b64 block; st.param.b64 [block], q; call free, (block); }";

// Launches one thread that adds 1 to a[0], as nvcc's code does. Leaves the last error in z.
constexpr char kLaunchChild[] = R"({
    .param .b64 kernel; .param .align 4 .b8 one[12]; .param .b32 word; .param .b64 buffer;
    .param .b64 stream; mov.u64 q, child; st.param.b64 [kernel], q; st.param.b32 [word], 0;
    st.param.b32 [one], 1; st.param.b32 [one+4], 1; st.param.b32 [one+8], 1;
    call (buffer), __cudaCDP2GetParameterBufferV2, (kernel, one, one, word);
    ld.param.b64 q, [buffer]; setp.eq.u64 p, q, 0; @p bra refused;
    st.u64 [q], a; st.param.b64 [stream], 0;
    call (word), __cudaCDP2LaunchDeviceV2, (buffer, stream);
    refused: call (word), __cudaCDP2GetLastError, (); ld.param.b32 z, [word]; })";

TEST_F(EngineTest, TheHeapCountsAsUsedUntilAReset) {
  EXPECT_TRUE(IsClean(""));
  EXPECT_FALSE(rig.engine->HeapWasUsed());
  EXPECT_TRUE(IsClean(Malloc(16) + kFree));
  EXPECT_TRUE(rig.engine->HeapWasUsed());
  rig.engine->Reset();
  EXPECT_FALSE(rig.engine->HeapWasUsed());
}

TEST_F(EngineTest, AFreedBlockIsDeadAtOnceButKeepsItsBytesWhileTheKernelRuns) {
  std::vector<const MemoryObject*> blocks;
  rig.on_malloc = [&](Range range) {
    blocks.push_back(rig.memory->ExtentOf(range.begin)->object);
    if (blocks.size() == 1) return;
    EXPECT_TRUE(blocks[0]->freed);
    EXPECT_EQ(blocks[0]->data[0], std::byte{7});
  };
  const std::string block = Malloc(1 << 20);
  OnlyFault<BadAccess>(block + "st.u8 [q], 7;" + kFree + "st.u8 [q], 8;" + block, 1, 1);
  EXPECT_EQ(blocks.size(), 2u);
}

TEST(DeviceHeap, ReleasesAPileOfFreedBlocksOnlyWhenNoWorkerCanBeAtThem) {
  Rig rig;
  DeviceHeap heap(*rig.memory);
  const auto churn = [&] {
    for (int i = 0; i < 40'000; ++i) {
      heap.Free(heap.Allocate(1, 16));
      heap.PassSafePoint();
    }
  };
  heap.PassSafePoint();
  std::thread([&] {
    churn();
    heap.Leave();
  }).join();
  EXPECT_TRUE(rig.released.empty());
  heap.PassSafePoint();
  EXPECT_FALSE(rig.released.empty());
  heap.Leave();
}

TEST_F(EngineTest, ChildLaunchesPastTheLimitFail) {
  rig.engine->limits().pending_launches = 40;
  const std::string body = std::string(kLaunchChild) + "st.global.u32 [bt], z;";
  const auto refused = OnlyFault<BadChildLaunch>(body);
  EXPECT_EQ(refused.pending_limit, 40u);
  EXPECT_EQ(refused.site.threads, 24u);
  EXPECT_EQ(rig.Read(zeros, 1)[0], 40u);
  EXPECT_EQ(rig.Read(unwritten + 4 * 39, 2), (std::vector<uint32_t>{0, 69}));
  EXPECT_TRUE(IsClean(body, 1, 40));
}

TEST_F(EngineTest, AChildLaunchThatIsTriedAgainFindsRoom) {
  rig.engine->limits().pending_launches = 40;
  Run("again:" + std::string(kLaunchChild) + "setp.ne.u32 p, z, 0; @p bra again;");
  EXPECT_EQ(rig.Read(zeros, 1)[0], 64u);
}

TEST_F(EngineTest, BlocksThatNeverRunTogetherDoNotShareTheLimit) {
  rig.engine->limits().pending_launches = 320;
  EXPECT_TRUE(IsClean("mov.u32 x, %tid.x; setp.ne.u32 p, x, 0; @p ret;" + std::string(kLaunchChild),
                      330, 1024));
  EXPECT_EQ(rig.Read(zeros, 1)[0], 330u);
}

}  // namespace
}  // namespace cudacheck::engine
