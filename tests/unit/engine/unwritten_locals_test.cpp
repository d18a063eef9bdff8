// Local memory and registers that are used before they are written.
#include "tests/unit/engine/fixture.h"

namespace cudacheck::engine {
namespace {

class UnwrittenLocals : public EngineTest {
 protected:
  const std::string array = ".local .align 8 .b8 own[32];";
  const std::string decide = "setp.eq.u32 p, x, 77; @p st.global.u32 [at], t;";
  const std::string index = "mad.wide.u32 q, x, 4, a; ld.global.u32 y, [q];";
};

TEST_F(UnwrittenLocals, EachByteOfEachLaneStartsUndefined) {
  const std::string some = array + "setp.ne.u32 p, t, 37; @p st.local.u16 [own+4], 1;";
  const auto use = OnlyFault<UndefinedUse>(some + "ld.local.u16 x, [own+4];" + decide);
  EXPECT_EQ(use.origin.space, Space::kLocal);
  EXPECT_EQ(use.site.thread.x, 37u);
  EXPECT_EQ(use.site.threads, 1u);
  const std::string half = array + "st.local.u16 [own+4], 77; ld.local.u32 x, [own+4];";
  OnlyFault<UndefinedUse>(half + decide);
  EXPECT_TRUE(IsClean(half + "and.b32 x, x, 0xFFFF;" + decide));
}

TEST_F(UnwrittenLocals, AnIndexedLoadNamesItsArray) {
  const std::string fetch = array + R"(mov.u64 q, own; st.local.u32 [q], 0; and.b32 y, t, 1;
    mad.wide.u32 q, y, 4, q; ld.local.u32 x, [q];)";
  const UndefinedOrigin origin = OnlyFault<UndefinedUse>(fetch + decide).origin;
  ASSERT_TRUE(origin.object);
  EXPECT_EQ(origin.object->range.size, 32u);
  EXPECT_EQ(origin.address - origin.object->range.begin, 4u);
  EXPECT_TRUE(IsClean(fetch + "st.global.u32 [bt], x;"));
}

TEST_F(UnwrittenLocals, WhatAnEarlierBlockWroteIsGone) {
  const std::string body = array + R"(setp.lt.u32 p, t, 64; @p st.local.u32 [own], 5;
    ld.local.u32 x, [own]; st.global.u32 [bt], x;)";
  EXPECT_EQ(OnlyFault<UndefinedUse>(body + decide, 2).site.block.x, 1u);
  EXPECT_EQ(rig.Read(unwritten, 65).back(), 0u);
}

TEST_F(UnwrittenLocals, AnAllocaStartsUndefined) {
  OnlyFault<UndefinedUse>("alloca.u64 q, 16; ld.local.u32 x, [q];" + decide);
  EXPECT_TRUE(IsClean("alloca.u64 q, 16; st.local.u32 [q], t; ld.local.u32 x, [q];" + decide));
}

TEST_F(UnwrittenLocals, ARegisterIsFollowedThroughCopiesAndSelects) {
  const std::string some = "setp.lt.u32 p, t, 40; @p mov.u32 z, t;";
  EXPECT_EQ(OnlyFault<UndefinedUse>(some + "mov.u32 x, z;" + index).site.thread.x, 40u);
  EXPECT_EQ(OnlyFault<UndefinedUse>(some + "selp.u32 x, 1, z, p;" + index).site.threads, 24u);
  EXPECT_TRUE(IsClean(some + "selp.u32 x, z, 1, p;" + index));
  EXPECT_TRUE(IsClean(some + "add.u32 z, z, 1; selp.u32 x, z, 1, p;" + index));
}

TEST_F(UnwrittenLocals, AShuffleUsesOnlyTheLanesThatItReads) {
  const std::string leader = "and.b32 y, t, 31; setp.eq.u32 p, y, 0; @p mov.u32 z, t;";
  EXPECT_TRUE(IsClean(leader + "shfl.sync.idx.b32 x, z, 0, 31, -1;" + index));
  OnlyFault<UndefinedUse>(leader + "shfl.sync.idx.b32 x, z, 1, 31, -1;" + index);
}

TEST_F(UnwrittenLocals, GarbageCancelsInIntegerSums) {
  EXPECT_TRUE(IsClean("sub.u32 y, t, z; add.u32 x, z, 5; add.u32 x, x, y;" + index));
  OnlyFault<UndefinedUse>("add.u32 y, t, z; add.u32 x, z, y;" + index);
  OnlyFault<UndefinedUse>("ld.global.v2.u32 {y, z}, [b]; sub.u32 x, y, z;" + index);
}

TEST_F(UnwrittenLocals, OptimisedCodeMayBranchOnARegisterThatHasAValueInOtherRuns) {
  const std::string some = "setp.lt.u32 p, t, 40; @p mov.u32 z, t; mov.u32 x, z;" + decide;
  EXPECT_TRUE(IsClean(some));
  OnlyFault<UndefinedUse>("add.u32 z, z, t; mov.u32 x, z;" + decide);

  std::string debug = KernelWith(some);
  debug.insert(debug.find(" .address_size"), ", debug");
  rig.faults.clear();
  rig.Run(debug, "k", 1, 64, {zeros, unwritten});
  EXPECT_EQ(rig.faults.size(), 1u);
}

TEST_F(UnwrittenLocals, OneComputedBitStaysUndefinedInMemory) {
  const std::string flag = array + R"(ld.local.u32 x, [own]; setp.gt.u32 p, x, 3;
    selp.u32 x, 5, 4, p; st.global.u32 [bt], x; ld.global.u32 x, [bt];)";
  EXPECT_TRUE(IsClean(flag + "and.b32 x, x, 6;" + index));
  EXPECT_TRUE(rig.DefinednessOf({unwritten, 4}).computed_from);
  OnlyFault<UndefinedUse>(flag + index);
}

TEST_F(UnwrittenLocals, TheCheckCanBeTurnedOff) {
  rig.engine.reset();
  rig.engine = Engine::Create({.detect_uninitialized = false}, *rig.memory, rig.stacks, rig, rig);
  EXPECT_TRUE(IsClean(array + "ld.local.u32 x, [own]; add.u32 x, x, z;" + decide));
}

}  // namespace
}  // namespace cudacheck::engine
