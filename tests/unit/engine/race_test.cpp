// The race check's rules, each on a few lines of PTX beside the correct code that looks most like
// it.
#include "absl/strings/str_cat.h"
#include "engine/run/race_shadows.h"
#include "gmock/gmock.h"
#include "tests/unit/engine/fixture.h"

namespace cudacheck::engine {
namespace {

using enum DataRace::Kind;

constexpr const char* kIncrement = "ld.global.u32 x, [a]; add.u32 x, x, 1; st.global.u32 [a], x;";

MATCHER_P(IsRace, kind, "") { return std::get<DataRace>(arg).kind == kind; }

TEST_F(EngineTest, SharedRacesNeedABarrier) {
  const std::string write = "st.shared.u32 [st], t;",
                    read = "xor.b32 y, st, 128; ld.shared.u32 x, [y];";
  EXPECT_EQ(LastRace(write + read).space, Space::kShared);
  EXPECT_TRUE(IsClean(write + "bar.sync 0;" + read));
}

TEST_F(EngineTest, VolatileCodeWithinAWarpIsToldApart) {
  const std::string write = "st.volatile.shared.u32 [st], t;",
                    read = "xor.b32 y, st, 4; ld.volatile.shared.u32 x, [y];";
  EXPECT_EQ(OnlyFault<DataRace>(write + read).kind, kWarpSynchronous);
  EXPECT_TRUE(IsClean(write + "bar.warp.sync -1;" + read));
}

TEST_F(EngineTest, GlobalRaces) {
  Run(kIncrement, 2, 1);
  EXPECT_THAT(rig.faults, testing::Contains(IsRace(kLostUpdate)));
  EXPECT_EQ(OnlyFault<DataRace>("st.global.u32 [a], t;").kind, kUnordered);
  EXPECT_TRUE(IsClean("st.global.u32 [a], 0;", 3));
  EXPECT_TRUE(IsClean("cvt.u64.u32 q, t; add.s64 q, b, q; st.global.u8 [q], t;", 3));
}

TEST_F(EngineTest, RacesAreFoundAfterManySites) {
  for (const auto& [space, own, first, sites] :
       {std::tuple("global", "[at]", "[a]", 600), std::tuple("shared", "[st]", "[s]", 4200)}) {
    const std::string store = absl::StrCat("st.", space, ".u32 "),
                      add = absl::StrCat("red.", space, ".add.u32 ", first, ", 1;");
    std::string many;
    for (int i = 0; i < sites; ++i) absl::StrAppend(&many, store, own, ", t;");
    many += "bar.sync 0;";
    const auto race = OnlyFault<DataRace>(absl::StrCat(many, store, first, ", t;"));
    EXPECT_NE(race.other.stack, StackId::kNone) << space;
    EXPECT_EQ(race.other_access, AccessKind::kWrite) << space;
    EXPECT_TRUE(IsClean(absl::StrCat(many, add, add))) << space;
  }
}

TEST_F(EngineTest, AStoreThatChangesNothingStillRacesWithARead) {
  EXPECT_FALSE(IsClean("ld.global.u32 y, [a]; ld.global.u32 x, [at]; st.global.u32 [at], x;", 2));
  const std::string zero = "st.shared.u32 [st], 0;", read = "ld.shared.u32 y, [s+4];";
  EXPECT_FALSE(IsClean(zero + "bar.sync 0;" + zero + read));
  EXPECT_FALSE(IsClean(zero + "bar.sync 0;" + read + zero));
}

TEST_F(EngineTest, ATileNeedsItsSecondBarrierEvenIfAllValuesAreEqual) {
  const std::string round =
      "ld.global.u32 x, [at]; st.shared.u32 [st], x; bar.sync 0; ld.shared.u32 y, [s];";
  EXPECT_FALSE(IsClean(round + round));
  EXPECT_TRUE(IsClean(round + "bar.sync 0;" + round));
}

TEST_F(EngineTest, ThreadsMaySetTheSameByteFlags) {
  const std::string pairs =
      "shr.u32 x, t, 1; mov.u32 y, s; add.u32 y, y, x; mad.wide.u32 q, x, 1, a;";
  EXPECT_TRUE(IsClean(pairs + "st.shared.u8 [y], 1; st.global.u8 [q], 1;"));
  EXPECT_FALSE(IsClean(pairs + "st.shared.u8 [y], t;"));
  EXPECT_FALSE(IsClean(pairs + "st.global.u8 [q], t;"));
}

TEST_F(EngineTest, SettingOneBitLosesNoUpdate) {
  const auto set = [](const std::string& bits) {
    return "ld.global.u32 x, [a]; or.b32 x, x, " + bits + "; st.global.u32 [a], x;";
  };
  EXPECT_TRUE(IsClean(set("1"), 3, 1));
  EXPECT_TRUE(IsClean(set("2")));
  Run(set("t"));
  EXPECT_THAT(rig.faults, testing::Contains(IsRace(kLostUpdate)));
}

TEST_F(EngineTest, ACounterMustBeClearedBeforeABarrier) {
  const std::string first = "setp.eq.u32 p, t, 0;";
  const std::string shared = first + "@p st.shared.u32 [s], 0;", add = "red.shared.add.u32 [s], 1;";
  EXPECT_EQ(OnlyFault<DataRace>(shared + add).other_access, AccessKind::kWrite);
  EXPECT_FALSE(IsClean(shared + "bar.warp.sync -1;" + add));
  EXPECT_TRUE(IsClean(shared + "bar.sync 0;" + add));
  const std::string global =
      first + "@p st.global.u32 [a], 0; bar.sync 0; red.global.add.u32 [a], 1;";
  EXPECT_TRUE(IsClean(global));
  EXPECT_FALSE(IsClean(global, 2));
}

TEST_F(EngineTest, AnAtomicsResultMayBeLookedAtButNotTaken) {
  const std::string take =
      "setp.ne.u32 p, t, 0; @p ret; ld.global.u32 z, [a]; st.global.u32 [b], z;";
  EXPECT_FALSE(IsClean("red.global.add.u32 [a], 1;" + take, 2, 1));
  EXPECT_FALSE(IsClean("red.global.max.u32 [a], t;" + take));
  EXPECT_TRUE(IsClean("red.global.max.u32 [a], t; bar.sync 0;" + take));
  EXPECT_TRUE(
      IsClean("ld.global.u32 z, [a]; setp.lt.u32 p, z, t; @p red.global.max.u32 [a], t;", 3));
  EXPECT_FALSE(
      IsClean("red.shared.max.u32 [s], t; ld.shared.u32 z, [s]; setp.eq.u32 p, z, t;"
              "@p st.global.u32 [at], 1; bar.sync 0; red.shared.max.u32 [s], t;"));
  EXPECT_TRUE(IsClean("ld.global.u32 z, [a]; add.u32 z, z, 1; red.global.min.u32 [at], z;", 3));
}

TEST_F(EngineTest, TheLastToArriveMayResetTheCounter) {
  EXPECT_TRUE(IsClean(
      "atom.global.add.u32 x, [a], 1; setp.eq.u32 p, x, 2; @p st.global.u32 [a], 0;", 3, 1));
}

TEST_F(EngineTest, AnAtomicInAFunctionOrdersOnlyIfItsResultIsUsed) {
  const std::string call = R"(st.shared.u32 [st], t; membar.cta; { .param .b64 place;
      .param .b32 old; st.param.b64 [place], a; call (old), count, (place); ld.param.b32 z, [old]; })";
  const std::string read = "ld.shared.u32 y, [s];";
  EXPECT_EQ(OnlyFault<DataRace>(call + read).space, Space::kShared);
  EXPECT_TRUE(IsClean(call + "setp.eq.u32 p, z, 0; @p ret;" + read));
}

TEST_F(EngineTest, ALockNeedsAFenceOfItsScopeOnEachSide) {
  const auto locked = [](const char* acquire, const char* release) {
    return absl::StrCat(
        "lock: atom.global.cas.b32 y, [a+4], 0, 1; setp.ne.u32 p, y, 0; @p bra lock;", acquire,
        kIncrement, release, "atom.global.exch.b32 y, [a+4], 0;");
  };
  EXPECT_TRUE(IsClean(locked("membar.gl;", "membar.gl;"), 3));
  EXPECT_EQ(rig.Read(zeros, 1)[0], 192u);
  EXPECT_TRUE(IsClean(locked("membar.cta;", "membar.cta;")));
  for (const std::string& faulty :
       {locked("", ""), locked("membar.gl;", ""), locked("", "membar.gl;"),
        locked("membar.cta;", "membar.cta;")}) {
    EXPECT_EQ(LastRace(faulty, 3, 1).kind, kHandOver) << faulty;
  }
}

TEST_F(EngineTest, OnlyTheSameLockOrdersTwoThreads) {
  EXPECT_FALSE(IsClean(
      absl::StrCat(
          "lock: atom.acquire.gpu.cas.b32 y, [at+4], 0, 1; setp.ne.u32 p, y, 0; @p bra lock;",
          kIncrement, "st.release.gpu.u32 [at+4], 0;"),
      2, 1));
}

TEST_F(EngineTest, AtomicsOfBlockScopeRaceBetweenBlocks) {
  const std::string add = "red.cta.global.add.u32 [a], 1;";
  EXPECT_TRUE(IsClean(add));
  EXPECT_EQ(OnlyFault<DataRace>(add, 2).kind, kNarrowScope);
}

TEST_F(EngineTest, TheLastBlockSeesWhatTheOthersHaveFenced) {
  const auto reduce = [](const char* fence) {
    return absl::StrCat("st.global.u32 [at+4], t;", fence,
                        "atom.global.inc.u32 x, [a], 99; setp.ne.u32 p, x, 99; @p ret;"
                        "ld.global.u32 y, [a+4];");
  };
  EXPECT_TRUE(IsClean(reduce("membar.gl;"), 100, 1));
  EXPECT_FALSE(IsClean(reduce("membar.cta;"), 100, 1));
  EXPECT_FALSE(IsClean(reduce(""), 100, 1));
}

TEST_F(EngineTest, AReaderDoesNotHideTheWriteFromOtherBlocks) {
  const std::string kernel =
      "setp.eq.u32 p, t, 0; @p st.global.u32 [a], 2; bar.sync 0; ld.global.u32 x, [a];";
  EXPECT_TRUE(IsClean(kernel));
  EXPECT_EQ(OnlyFault<DataRace>(kernel, 2).other_access, AccessKind::kWrite);
}

TEST_F(EngineTest, StoresOfOneValueRaceWithAnEarlierOneOfAnother) {
  const std::string kernel =
      "setp.eq.u32 p, t, 0; @p st.global.u32 [a], 0; bar.sync 0; st.global.u32 [a], 1;";
  EXPECT_TRUE(IsClean(kernel));
  EXPECT_FALSE(IsClean(kernel, 2));
}

TEST_F(EngineTest, OnlyThoseWhoStoredAValueMayReadItBack) {
  const std::string read = "ld.shared.u32 x, [s];";
  EXPECT_TRUE(IsClean("st.shared.u32 [s], 7;" + read));
  EXPECT_FALSE(IsClean("setp.ne.u32 p, t, 40; @p st.shared.u32 [s], 7;" + read));
  EXPECT_TRUE(
      IsClean("mov.u32 x, %tid.x; setp.eq.u32 p, x, 0; @p st.global.u32 [a], 7; bar.sync 0;"
              "ld.global.u32 x, [a];",
              5));
}

TEST_F(EngineTest, RacesAreFoundAfterManyBarriers) {
  const std::string many =
      "mov.u32 z, 0; again: st.global.u32 [at], z; bar.sync 0; add.u32 z, z, 1;"
      "setp.lt.u32 p, z, 70000; @p bra again;";
  EXPECT_EQ(OnlyFault<DataRace>(many + "st.global.u32 [a], t;", 1, 2).kind, kUnordered);
}

TEST_F(EngineTest, ACountedBarrierDoesNotOrderAWarpThatHasExited) {
  const std::string kernel = "setp.lt.u32 p, t, 32; @p st.shared.u32 [st], t; @p ret;";
  EXPECT_FALSE(IsClean(kernel + "bar.sync 1, 64; ld.shared.u32 x, [s];", 1, 96));
}

TEST_F(EngineTest, ManyLocksStillOrderTheirHolders) {
  const Address locks = rig.Zeros(2 * 8192);
  const std::string kernel = KernelWith(R"(
      mul.lo.u32 x, t, 2654435761; shr.u32 x, x, 19; mad.wide.u32 q, x, 8, a;
      lock: atom.acquire.gpu.cas.b32 y, [q], 0, 1; setp.ne.u32 p, y, 0; @p bra held;
      ld.global.u32 x, [q+4]; add.u32 x, x, 1; st.global.u32 [q+4], x;
      st.release.gpu.u32 [q], 0; ret;
      held: bra lock;)");
  rig.Run(kernel, "k", 8, 32, {locks, 0});
  const auto lapse = testing::Contains(testing::HasSubstr("different locks"));
  EXPECT_THAT(rig.notes, testing::Not(lapse));
  rig.Run(kernel, "k", 4000, 32, {locks, 0});
  EXPECT_THAT(rig.faults, testing::IsEmpty());
  EXPECT_THAT(rig.notes, lapse);
}

TEST_F(EngineTest, AnAtomicOnAByteLeavesItsNeighboursToOthers) {
  const std::string swap = "setp.eq.u32 p, t, 0; @!p atom.global.cas.b32 x, [a], 0, 1;";
  EXPECT_TRUE(IsClean(swap + "@p st.global.u8 [a+1], 5;"));
  EXPECT_FALSE(IsClean(swap + "@p st.global.u32 [a], 5;"));
}

TEST_F(EngineTest, TheHostMayPassOnWhatAFlagToldIt) {
  const Address flags = *rig.memory->Allocate(8, MemoryKind::kPinned);
  rig.memory->Set(flags, 0, 8);
  const auto is_clean = [&](const char* fence) {
    rig.faults.clear();
    const std::string body = absl::StrCat(
        "setp.eq.u32 p, t, 0; @p st.global.u32 [a], 1;", fence, "@p st.volatile.u32 [b], 1;",
        "@!p ld.acquire.sys.u32 x, [b+4]; @!p ld.global.u32 y, [a];");
    rig.Run(KernelWith(body), "k", 2, 1, {zeros, flags});
    return rig.faults.empty();
  };
  EXPECT_TRUE(is_clean("membar.sys;"));
  EXPECT_FALSE(is_clean(""));
}

TEST_F(EngineTest, BeforeVoltaAnAccessThatBypassesTheCacheIsStrong) {
  std::string kernel = KernelWith("st.cg.u32 [a], t; ld.cg.u32 x, [a];");
  rig.Run(kernel, "k", 2, 1, {zeros, 0});
  EXPECT_THAT(std::exchange(rig.faults, {}), testing::Not(testing::IsEmpty()));
  rig.Run(kernel.replace(kernel.find("sm_80"), 5, "sm_52"), "k", 2, 1, {zeros, 0});
  EXPECT_THAT(rig.faults, testing::IsEmpty());
}

TEST(CellFormat, KeepsEachPartApart) {
  const CellFormat format(/*sites=*/5000, /*blocks=*/1 << 20);
  EXPECT_EQ(format.last_epoch, (1u << 17) - 1);
  const Cell cell = format.Pack({(1 << 20) - 1, 1023, format.last_epoch}, 4999) | kAfterStore | 5;
  const Moment moment = format.MomentOf(cell);
  EXPECT_EQ(std::tuple(moment.block, moment.thread, moment.epoch, format.SiteOf(cell)),
            std::tuple((1u << 20) - 1, 1023u, format.last_epoch, 4999u));
  EXPECT_EQ(CellFormat(5000, uint64_t{1} << 62).last_epoch, 0u);
}

}  // namespace
}  // namespace cudacheck::engine
