// Each check on a few lines of PTX, beside the correct code that looks most like it.
#include "absl/strings/str_cat.h"
#include "tests/unit/engine/fixture.h"

namespace cudacheck::engine {
namespace {

TEST_F(EngineTest, MultiplyingAnUnwrittenValueComputesButShiftingOnlyMovesIt) {
  EXPECT_TRUE(
      IsClean("ld.global.u32 x, [bt]; shl.b32 y, x, 8; or.b32 z, y, 1; st.global.u32 [at], z;"));
  EXPECT_FALSE(rig.DefinednessOf({zeros, 256}).computed_from);
  EXPECT_TRUE(IsClean("ld.global.u32 x, [bt]; shl.b32 y, x, 1; st.global.u32 [at], y;"));
  EXPECT_FALSE(rig.DefinednessOf({zeros, 256}).computed_from);
  EXPECT_TRUE(IsClean("ld.global.u32 x, [bt]; mul.lo.u32 y, x, 3; st.global.u32 [at], y;"));
  EXPECT_TRUE(rig.DefinednessOf({zeros, 256}).computed_from);
}

TEST_F(EngineTest, AnUnwrittenHalfLeavesTheOtherDefined) {
  for (const std::string pair :
       {"shl.b32 y, x, 16; add.f16x2 z, y, t;", "cvt.rn.f16x2.f32 z, x, t;"}) {
    const std::string load = "ld.global.u32 x, [bt];" + pair,
                      test = "setp.eq.u32 p, y, 0; @p ret; st.global.u32 [at], 1;";
    EXPECT_TRUE(IsClean(load + "and.b32 y, z, 0xFFFF;" + test)) << pair;
    EXPECT_FALSE(IsClean(load + "shr.u32 y, z, 16;" + test)) << pair;
  }
}

#ifndef UNDER_THREAD_SANITIZER  // the kernel's race is the host's too
TEST(Workers, SeeEachOthersVectorsWhole) {
  Rig rig{{.cpu_threads = 2}};
  const Address pair = rig.Zeros(2), torn = rig.Zeros(1);
  rig.Run(KernelWith(R"(mov.u32 z, 0;
    again: add.u32 z, z, 1; st.relaxed.gpu.v2.u32 [a], {z, z}; ld.relaxed.gpu.v2.u32 {x, y}, [a];
    setp.ne.u32 p, x, y; @p red.add.u32 [b], 1; setp.lt.u32 p, z, 1000; @p bra again;)"),
          "k", 200, 32, {pair, torn});
  EXPECT_EQ(rig.Read(torn, 1)[0], 0u);
}
#endif

TEST_F(EngineTest, AnOverrunHasItsFirstThreadAndCount) {
  const auto bad = OnlyFault<BadAccess>("st.global.u32 [at], t;", 4, 256);
  EXPECT_EQ(bad.address, zeros + 4000);
  EXPECT_EQ(bad.site.block.x, 3u);
  EXPECT_EQ(bad.site.thread.x, 232u);
  EXPECT_EQ(bad.site.threads, 24u);
  EXPECT_EQ(rig.Read(zeros, 1000)[999], 999u);
}

TEST_F(EngineTest, ALoopThatRunsOffItsArrayEnds) {
  EXPECT_EQ(Run("next: ld.global.u32 x, [at]; add.s64 at, at, 4096; bra next;", 1 << 30),
            Outcome::kIllegalAddress);
  ASSERT_EQ(rig.faults.size(), 1u);
  EXPECT_EQ(std::get<BadAccess>(rig.faults[0]).address, zeros + 4096);
  EXPECT_EQ(std::get<BadAccess>(rig.faults[0]).origin.value, zeros);
  EXPECT_EQ(OnlyFault<BadAccess>("st.global.u32 [at+-3000000], t;", 3).site.threads, 192u);
  EXPECT_EQ(Run("st.global.u32 [at+1000000], t;"), Outcome::kDone);
}

TEST_F(EngineTest, EachHalfOfAWarpIsChecked) {
  const std::string rows = "shr.u32 y, t, 4; and.b32 x, t, 15; mad.lo.u32 x, y, 985, x;",
                    load = "mad.wide.u32 q, x, 4, a; ld.global.u32 x, [q];";
  EXPECT_EQ(OnlyFault<BadAccess>(rows + load, 1, 32).site.thread.x, 31u);
  EXPECT_EQ(
      OnlyFault<BadAccess>("shr.u32 x, t, 4; mul.lo.u32 x, x, 1000;" + load, 1, 32).site.threads,
      16u);
}

TEST_F(EngineTest, AllocaGivesEachThreadItsOwnBounds) {
  const std::string blocks =
      "and.b32 x, t, 1; mad.wide.u32 q, x, 4, 8; alloca.u64 q, q; alloca.u64 bt, 8;"
      "st.local.u32 [q+4], t; st.local.u32 [bt+4], 0;";
  EXPECT_TRUE(IsClean(blocks + "ld.local.u32 x, [q+4]; st.global.u32 [at], x;"));
  EXPECT_EQ(rig.Read(zeros, 64)[63], 63u);
  EXPECT_EQ(OnlyFault<BadAccess>(blocks + "st.local.u32 [q+8], t;").site.threads, 32u);
}

TEST_F(EngineTest, ConstantsAreReadOnly) {
  const std::string address = "mov.u64 q, table; cvta.const.u64 q, q;";
  EXPECT_TRUE(IsClean(address + "ld.u32 x, [q];"));
  EXPECT_EQ(OnlyFault<KernelAbort>(address + "st.u32 [q], 1;").text, "table");
  EXPECT_EQ(OnlyFault<KernelAbort>(address + "red.add.u32 [q], 1;").text, "table");
}

TEST_F(EngineTest, AnIndexedBranchPartsTheLanesAndTheyMeetAgain) {
  EXPECT_TRUE(IsClean(R"(and.b32 y, t, 3; list: .branchtargets A, B, C, A; brx.idx y, list;
      A: mov.u32 x, 10; bra D; B: mov.u32 x, 20; bra D; C: mov.u32 x, 30;
      D: activemask.b32 y; add.u32 x, x, y; st.global.u32 [at], x;)"));
  EXPECT_EQ(rig.Read(zeros, 5), (std::vector<uint32_t>{9, 19, 29, 9, 9}));
}

TEST_F(EngineTest, APointerKeepsItsObjectThroughTheStack) {
  const auto bad = OnlyFault<BadAccess>(
      ".local .align 8 .b8 slot[8]; add.s64 q, a, " + std::to_string(unwritten - zeros) +
      "; st.local.u64 [slot], q; ld.local.u64 q, [slot]; st.u32 [q], 1;");
  EXPECT_EQ(bad.address, unwritten);
  EXPECT_EQ(bad.origin.value, zeros);
}

TEST_F(EngineTest, ADifferenceOfPointersMayLeadToTheOtherObject) {
  EXPECT_TRUE(IsClean("sub.s64 q, b, a; add.s64 q, at, q; st.global.u32 [q], t;"));
}

TEST_F(EngineTest, PoolBlocksAreObjects) {
  rig.memory->AddPoolBlock({zeros, 128});
  rig.memory->AddPoolBlock({zeros + 128, 128});
  EXPECT_EQ(OnlyFault<BadAccess>("st.global.u32 [at], t;").site.threads, 32u);
}

TEST_F(EngineTest, SharedArraysHaveTheirOwnBounds) {
  const auto bad = OnlyFault<BadAccess>("st.shared.u32 [beside], 0; st.shared.u32 [st+4], t;");
  EXPECT_EQ(bad.object.value_or(KernelObject{}).name, "s");
}

TEST_F(EngineTest, MisalignmentAndNullAreToldApart) {
  EXPECT_TRUE(OnlyFault<BadAccess>("ld.global.u32 x, [at+2];").misaligned);
  EXPECT_EQ(Run("mov.u64 q, 0; st.u32 [q], 0;"), Outcome::kIllegalAddress);
}

TEST_F(EngineTest, AnUndefinedValueIsAnErrorOnlyOnceItDecides) {
  const std::string load = "ld.global.u32 x, [bt];", decide = "setp.eq.u32 p, x, 0; @p ret;";
  EXPECT_TRUE(IsClean(load + "and.b32 x, x, 0xF0; or.b32 x, x, 5; and.b32 x, x, 7;" + decide));
  EXPECT_TRUE(IsClean(load + "setp.lt.u32 p, t, 99; selp.b32 x, t, x, p;" + decide));
  EXPECT_TRUE(IsClean(load + "st.global.u32 [at], x;"));
  EXPECT_FALSE(rig.DefinednessOf({zeros, 256}).computed_from);
  EXPECT_TRUE(IsClean(load + "add.u32 x, x, 1; st.global.u32 [at], x;"));
  EXPECT_TRUE(rig.DefinednessOf({zeros, 256}).computed_from);
  EXPECT_EQ(OnlyFault<UndefinedUse>("ld.global.u32 x, [at];" + decide).origin.address, unwritten);
}

TEST_F(EngineTest, ACauseAndItsConsequencesArriveTogetherInOrder) {
  Run("st.global.u32 [bt+4000], t; ld.global.u32 x, [bt]; setp.eq.u32 p, x, 1; @p ret;"
      "st.global.u32 [a+8], t; setp.lt.u32 p, t, 40; @p bar.sync 0; bar.sync 0;");
  EXPECT_EQ(rig.batches, 1u);
  ASSERT_EQ(rig.faults.size(), 4u);
  EXPECT_EQ(std::get<BadAccess>(rig.faults[0]).site.launch.id, rig.launches);
  EXPECT_EQ(std::get<UndefinedUse>(rig.faults[1]).origin.last_launch, rig.launches);
  EXPECT_EQ(std::get<DataRace>(rig.faults[2]).object_base, zeros);
  EXPECT_TRUE(std::holds_alternative<BarrierDivergence>(rig.faults[3]));
}

TEST_F(EngineTest, AnOriginKeepsItsIdAndOnlyTheCallerExcusesIt) {
  const auto program = *rig.engine->Load(
      {*ptx::Parse(KernelWith("ld.global.u32 x, [bt]; add.u32 x, x, 1; st.global.u32 [at], x;"
                              "setp.eq.u32 p, x, 0; @p ret;"))},
      "test");
  const std::array arguments{zeros, unwritten};
  for (const uint64_t id : {7, 8}) {
    rig.engine->Run(*program->FindKernel("k"), {.kernel = "k", .id = id},
                    std::as_bytes(std::span(arguments)), /*cooperative=*/false);
  }
  ASSERT_EQ(rig.faults.size(), 2u);
  const UndefinedOrigin& again = std::get<UndefinedUse>(rig.faults[1]).origin;
  EXPECT_EQ(again.id, std::get<UndefinedUse>(rig.faults[0]).origin.id);
  EXPECT_EQ(again.site.launch.id, 7u);
  EXPECT_EQ(again.last_launch, 8u);
  EXPECT_TRUE(rig.DefinednessOf({zeros, 4}).computed_from);
  const auto is_excused = [&](const UndefinedOrigin& origin) { return origin.id == again.id; };
  EXPECT_FALSE(rig.memory->DefinednessOf({zeros, 4}, is_excused).computed_from);
}

TEST_F(EngineTest, WhatAShuffleGetsFromAnAbsentLaneMustNotBeStored) {
  const std::string next = "shfl.sync.down.b32 x, t, 1, 31, -1;", store = "st.global.u32 [at], x;";
  EXPECT_EQ(OnlyFault<BarrierDivergence>(next + store, 1, 20).site.thread.x, 19u);
  EXPECT_TRUE(IsClean(next + store, 1, 32));
  EXPECT_TRUE(IsClean("shfl.sync.down.b32 x, t, 1, 31, 0xFF;" + store, 1, 8));
  EXPECT_TRUE(IsClean(next + "setp.eq.u32 p, x, 77; @p ret; st.shared.u32 [st], x;" +
                          "setp.lt.u32 p, t, 19; @p " + store,
                      1, 20));
}

TEST_F(EngineTest, CountedBarriersOrderThoseThatTakePart) {
  const std::string produce =
      "setp.lt.u32 p, t, 32; @p st.shared.u32 [st], t; @p bar.arrive 1, 64; @p ret;";
  const std::string consume = "ld.shared.u32 x, [st+-128]; st.global.u32 [at], x;";
  EXPECT_TRUE(IsClean(produce + "bar.sync 1, 64;" + consume));
  EXPECT_EQ(rig.Read(zeros, 64)[63], 31u);
  EXPECT_FALSE(IsClean(produce + consume));
  const std::string halves =
      "st.global.u32 [at], t; shr.u32 y, t, 6; add.u32 y, y, 1; bar.sync y, 64;";
  const std::string read = "mad.wide.u32 q, x, 4, a; ld.global.u32 x, [q];";
  EXPECT_TRUE(IsClean(halves + "xor.b32 x, t, 32;" + read, 1, 128));
}

TEST_F(EngineTest, ACountedBarrierWaitsForThreadsThatNeverExisted) {
  EXPECT_EQ(OnlyFault<KernelAbort>("bar.sync 1, 128;").text, "128");
  EXPECT_TRUE(IsClean("setp.lt.u32 p, t, 32; @p ret; bar.sync 1, 64;"));
}

TEST_F(EngineTest, ALaneMustBeInItsOwnMask) {
  using enum BarrierDivergence::Instruction;
  const std::pair<std::string, BarrierDivergence::Instruction> calls[] = {
      {"bar.warp.sync", kSync},
      {"shfl.sync.idx.b32 x, t, 0, 31,", kShuffle},
      {"shfl.sync.bfly.b32 x, t, 1, 31,", kShuffle},
      {"vote.sync.ballot.b32 x, p,", kVote},
      {"vote.sync.all.pred p, p,", kVote},
      {"elect.sync x|p,", kVote},
      {"match.any.sync.b32 x, t,", kMatch},
      {"match.all.sync.b64 x, a,", kMatch},
      {"redux.sync.add.u32 x, t,", kReduction}};
  for (const auto& [start, instruction] : calls) {
    const std::string call = "@p " + start + " 0xFFFF;";
    const auto fault = OnlyFault<BarrierDivergence>("setp.le.u32 p, t, 16;" + call);
    EXPECT_EQ(fault.kind, BarrierDivergence::Kind::kMaskOmitsCaller) << call;
    EXPECT_EQ(fault.instruction, instruction) << call;
    EXPECT_EQ(fault.lane, 16u) << call;
    EXPECT_EQ(fault.mask, 0xFFFFu) << call;
    EXPECT_TRUE(IsClean("setp.lt.u32 p, t, 16;" + call)) << call;
  }
}

TEST_F(EngineTest, BarriersMayBeSkippedOnlyByReturning) {
  EXPECT_EQ(OnlyFault<BarrierDivergence>("setp.lt.u32 p, t, 40; @p bar.sync 0; bar.sync 0;")
                .other_threads,
            24u);
  EXPECT_TRUE(IsClean("setp.lt.u32 p, t, 40; @p ret; bar.sync 0;"));
}

TEST_F(EngineTest, BlocksMayWaitForLaterOnesButNotForever) {
  const std::string wait =
      "wait: ld.volatile.global.u32 x, [a]; setp.lt.u32 p, x, 20; @p bra wait;";
  EXPECT_EQ(Run(wait, 20, 1), Outcome::kDeadlock);
  EXPECT_TRUE(IsClean("red.global.add.u32 [a], 1;" + wait, 20, 1));
}

TEST_F(EngineTest, TheBudgetEndsAnEndlessLoop) {
  rig.engine.reset();
  rig.engine = Engine::Create({.instruction_budget = 1000}, *rig.memory, rig.stacks, rig, rig);
  EXPECT_EQ(Run("again: add.u32 t, t, 2; setp.ne.u32 p, t, 1; @p bra again;", 1, 1),
            Outcome::kBudget);
}

TEST_F(EngineTest, WhatIsUnsupportedIsAGapOnlyIfReached) {
  EXPECT_TRUE(IsClean("setp.lt.u32 p, t, 99; @p ret; wmma.mma.sync x;"));
  EXPECT_EQ(Run("add.unheard.u32 x, x, 1;"), Outcome::kUnsupported);
  EXPECT_EQ(rig.gaps, std::vector<std::string>{
                          "the CPU device does not support the PTX instruction add.unheard.u32"});
}

TEST(Workers, AWaitingKernelIsParkedAndGoesOnWhenMemoryChanges) {
  for (const uint64_t workers : {1, 4}) {
    Rig rig({.cpu_threads = workers});
    const Address flag = rig.Zeros(1), total = rig.Zeros(1);
    std::vector<Waiting> seen;
    rig.on_parking = [&](Waiting why) {
      seen.push_back(why);
      if (seen.size() == 2) {
        // Another kernel, of another shape, runs meanwhile.
        EXPECT_EQ(rig.Run(KernelWith("red.global.add.u32 [a], 1;"), "k", 1, 256, {flag, 0}),
                  Outcome::kDone);
      }
      return seen.size() <= 2;
    };
    EXPECT_EQ(rig.Run(KernelWith("wait: ld.volatile.global.u32 x, [a]; setp.eq.u32 p, x, 0;"
                                 "@p bra wait; red.global.add.u32 [b], t;"),
                      "k", 40, 64, {flag, total}),
              Outcome::kDone);
    EXPECT_EQ(seen, (std::vector{Waiting::kStuck, Waiting::kStillStuck}));
    EXPECT_EQ(rig.Read(total, 1)[0], 2560u * 2559 / 2);
    EXPECT_TRUE(rig.faults.empty());
  }
}

TEST(Workers, AKernelThatCountsWhileItWaitsIsParkedToo) {
  Rig rig({.cpu_threads = 2});
  const Address flag = rig.Zeros(1), turns = rig.Zeros(1);
  rig.on_parking = [&](Waiting why) {
    EXPECT_EQ(why, Waiting::kBusily);
    rig.memory->Set(flag, 1, 1);
    return true;
  };
  EXPECT_EQ(rig.Run(KernelWith("wait: red.global.add.u32 [b], 1; ld.global.cv.u32 x, [a];"
                               "setp.eq.u32 p, x, 0; @p bra wait;"),
                    "k", 3, 1, {flag, turns}),
            Outcome::kDone);
}

#ifndef UNDER_THREAD_SANITIZER  // a volatile load of a kernel is a plain one of the host
TEST(Workers, BlocksThatMeetAreNeverParked) {
  Rig rig({.cpu_threads = 8});
  rig.on_parking = [](Waiting) { return false; };
  const std::string meet = KernelWith(
      "red.global.add.u32 [a], 1; wait: ld.volatile.global.u32 x, [a]; setp.lt.u32 p, x, 24;"
      "@p bra wait;");
  for (int launch = 0; launch < int{200 / kSeedDivisor}; ++launch) {
    ASSERT_EQ(rig.Run(meet, "k", 24, 1, {rig.Zeros(1), 0}), Outcome::kDone);
  }
}
#endif

TEST(Workers, AtomicsFromAllThreadsAddUp) {
  Rig rig({.cpu_threads = 4});
  const Address sum = rig.Zeros(1);
  EXPECT_EQ(rig.Run(KernelWith("red.global.add.u32 [a], 1;"), "k", 2000, 96, {sum, 0}),
            Outcome::kDone);
  EXPECT_EQ(rig.Read(sum, 1)[0], 2000u * 96);
}

}  // namespace
}  // namespace cudacheck::engine
