#include "analyzer/checks/launch_checks.h"
#include "tests/unit/analyzer/fixture.h"

namespace cudacheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Origin = PointerOrigin::Kind;

class Kernels : public AnalyzerTest {
 protected:
  KernelSite InKernel() {
    return {.launch = {"_Z4fillPi", {4}, {256}, 0, Site().stack, ++launches},
            .stack = Site().stack,
            .threads = 24};
  }
  uint64_t launches = 0;
  BadAccess Access(Address pointer, int64_t offset, Origin origin = Origin::kArgument) {
    return {
        .site = InKernel(), .address = pointer + offset, .size = 4, .origin = {origin, pointer}};
  }
};

TEST_F(Kernels, APointerIsNamedByWhereItCameFrom) {
  const Address freed = Allocate(64);
  Free(freed);
  analyzer.OnModuleRegistered({.variables = {{PointerTo(kHost + 4096), "table", 64}}});
  for (const BadAccess& access :
       {Access(0, 8), Access(0xdead0000beef, 0), Access(kHost, 0),
        Access(kHost, 0, Origin::kLoaded), Access(kHost + 4096, 4), Access(freed, 4)}) {
    Fault(access);
  }
  EXPECT_THAT(Taken(), ElementsAre("invalid-pointer", "invalid-pointer", "host-pointer-in-kernel",
                                   "shallow-copy", "symbol-misuse", "use-after-free"));
}

TEST_F(Kernels, LandingInANeighbourBlamesThePointersOwnObject) {
  const Address small = Allocate(800), neighbour = Allocate(4000);
  Fault(Access(small, static_cast<int64_t>(neighbour - small)));
  EXPECT_THAT(Taken(), ElementsAre("out-of-bounds"));
  EXPECT_THAT(LastText(), HasSubstr("an 800-byte device allocation"));
}

TEST_F(Kernels, TheNumbersShowTheCause) {
  Fault(Access(Allocate(4000), 4000));
  EXPECT_THAT(LastText(), HasSubstr("1024 threads were launched for 1000 elements"));
  EXPECT_THAT(LastText(), HasSubstr("fill<<<4, 256>>>, thread 0 of block 0 and 23 other threads"));
  Fault(Access(Allocate(1000), 1000));
  EXPECT_THAT(LastText(), HasSubstr("multiply it by sizeof"));
  BadAccess one = Access(Allocate(4000), 4000);
  one.site.threads = 1;
  Fault(one);
  EXPECT_THAT(LastText(), HasSubstr("off by one"));
}

TEST_F(Kernels, AShallowCopyPointsAtTheCopyThatBroughtThePointer) {
  const Address nodes = Allocate(64);
  Upload(nodes, 32);
  const auto first_upload = static_cast<StackId>(last_stack);
  Upload(nodes + 32, 32);
  BadAccess access = Access(kHost, 0, Origin::kLoaded);
  access.origin.loaded_from = nodes + 8;
  Fault(access);
  EXPECT_EQ(findings.at(0).traces.back().role, Role::kCopied);
  EXPECT_EQ(findings.at(0).traces.back().stack, first_upload);
}

TEST_F(Kernels, TheStickyErrorAfterAFaultIsNoNews) {
  Fault(Access(0, 0));
  Taken();
  analyzer.OnFailedQuery(Site(), {cudaErrorIllegalAddress});
  EXPECT_THAT(Taken(), IsEmpty());
}

TEST_F(Kernels, RacesHaveTheirSeverities) {
  Fault(DataRace{.site = InKernel(), .space = Space::kShared});
  Fault(DataRace{
      .site = InKernel(), .kind = DataRace::Kind::kWarpSynchronous, .space = Space::kShared});
  Fault(DataRace{.site = InKernel(), .kind = DataRace::Kind::kLostUpdate});
  Fault(DataRace{.site = InKernel()});
  EXPECT_THAT(Taken(),
              ElementsAre("data-race", "data-race warning", "data-race", "data-race warning"));
}

TEST_F(Kernels, ADivergedBarrierExplainsTheRacesOfItsLaunchWhicheverCameFirst) {
  const KernelSite site = InKernel();
  const std::vector<KernelFault> faults{DataRace{.site = site, .space = Space::kShared},
                                        BarrierDivergence{.site = site}};
  analyzer.OnKernelFaults(faults);
  EXPECT_THAT(Taken(), ElementsAre("barrier-divergence"));
  Fault(DataRace{.site = InKernel(), .space = Space::kShared});
  EXPECT_THAT(Taken(), ElementsAre("data-race"));
}

TEST_F(Kernels, OfTheRacesOnOneObjectTheLostUpdateIsReported) {
  const KernelSite site = InKernel();
  const std::vector<KernelFault> faults{
      DataRace{.site = site, .object_base = 64},
      DataRace{.site = site, .kind = DataRace::Kind::kLostUpdate, .object_base = 64},
      DataRace{.site = site, .object_base = 128}, DataRace{.site = site, .object_base = 128}};
  analyzer.OnKernelFaults(faults);
  EXPECT_THAT(Taken(), ElementsAre("data-race", "data-race warning"));
}

TEST_F(Kernels, OnlyAnErrorThatCountsExplainsAnUnwrittenRead) {
  const auto race_and_read = [&](Space space) {
    const KernelSite site = InKernel();
    Fault(DataRace{.site = site, .space = space});
    Fault(UndefinedUse{.site = site, .origin = {.site = site, .id = last_stack}});
    return Taken();
  };
  EXPECT_THAT(race_and_read(Space::kShared), ElementsAre("data-race"));
  EXPECT_EQ(dropped, 1);
  EXPECT_THAT(race_and_read(Space::kGlobal),
              ElementsAre("data-race warning", "uninitialized-read"));
  fate = Fate::kExcused;
  EXPECT_THAT(race_and_read(Space::kShared), ElementsAre("data-race", "uninitialized-read"));
  fate = Fate::kExcusedWithConsequences;
  EXPECT_THAT(race_and_read(Space::kShared), ElementsAre("data-race"));
}

TEST_F(Kernels, ASpentBudgetIsAGapAndNoFinding) {
  Fault(KernelAbort{KernelAbort::Kind::kBudget, InKernel()});
  EXPECT_THAT(Taken(), IsEmpty());
  EXPECT_EQ(gaps, 1);
}

TEST(Launches, TheLimitThatIsBrokenIsNamed) {
  const auto why = [](Dim3 grid, Dim3 block, uint64_t shared = 0) {
    const std::optional<Finding> finding = CheckLaunch({"k", grid, block, shared}, {});
    return finding ? finding->details[0] : "";
  };
  EXPECT_EQ(why({1}, {1024}, 49152), "");
  EXPECT_THAT(why({0}, {32}), HasSubstr("no blocks"));
  EXPECT_THAT(why({1}, {64, 64}), HasSubstr("4096 threads; the limit is 1024"));
  EXPECT_THAT(why({1, 65536}, {32}), HasSubstr("The grid may be at most"));
  EXPECT_THAT(why({1}, {32}, 49153), HasSubstr("limit is 49152"));
}

}  // namespace
}  // namespace cudacheck
