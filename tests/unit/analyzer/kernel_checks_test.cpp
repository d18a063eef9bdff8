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
    return {
        .launch = {"_Z4fillPi", {4}, {256}, 0, Site().stack}, .stack = Site().stack, .threads = 24};
  }
  BadAccess Access(Address pointer, int64_t offset, Origin origin = Origin::kArgument) {
    return {
        .site = InKernel(), .address = pointer + offset, .size = 4, .origin = {origin, pointer}};
  }
};

TEST_F(Kernels, APointerIsNamedByWhereItCameFrom) {
  const Address freed = Allocate(64);
  Free(freed);
  analyzer.OnStandIn({{kHost + 4096, 64}, "table"});
  for (const BadAccess& access :
       {Access(0, 8), Access(0xdead0000beef, 0), Access(kHost, 0),
        Access(kHost, 0, Origin::kLoaded), Access(kHost + 4096, 4), Access(freed, 4)}) {
    analyzer.OnKernelFault(access);
  }
  EXPECT_THAT(Taken(), ElementsAre("invalid-pointer", "invalid-pointer", "host-pointer-in-kernel",
                                   "shallow-copy", "symbol-misuse", "use-after-free"));
}

TEST_F(Kernels, LandingInANeighbourBlamesThePointersOwnObject) {
  const Address small = Allocate(800), neighbour = Allocate(4000);
  analyzer.OnKernelFault(Access(small, static_cast<int64_t>(neighbour - small)));
  EXPECT_THAT(Taken(), ElementsAre("out-of-bounds"));
  EXPECT_THAT(LastText(), HasSubstr("an 800-byte device allocation"));
}

TEST_F(Kernels, TheNumbersShowTheCause) {
  analyzer.OnKernelFault(Access(Allocate(4000), 4000));
  EXPECT_THAT(LastText(), HasSubstr("1024 threads were launched for 1000 elements"));
  EXPECT_THAT(LastText(), HasSubstr("fill<<<4, 256>>>, thread 0 of block 0 and 23 other threads"));
  analyzer.OnKernelFault(Access(Allocate(1000), 1000));
  EXPECT_THAT(LastText(), HasSubstr("multiply it by sizeof"));
  BadAccess one = Access(Allocate(4000), 4000);
  one.site.threads = 1;
  analyzer.OnKernelFault(one);
  EXPECT_THAT(LastText(), HasSubstr("off by one"));
}

TEST_F(Kernels, AShallowCopyPointsAtTheCopyThatBroughtThePointer) {
  const Address nodes = Allocate(64);
  Upload(nodes, 32);
  const auto first_upload = static_cast<StackId>(last_stack);
  Upload(nodes + 32, 32);
  BadAccess access = Access(kHost, 0, Origin::kLoaded);
  access.origin.loaded_from = nodes + 8;
  analyzer.OnKernelFault(access);
  EXPECT_EQ(findings.at(0).traces.back().role, Role::kCopied);
  EXPECT_EQ(findings.at(0).traces.back().stack, first_upload);
}

TEST_F(Kernels, TheStickyErrorAfterAFaultIsNoNews) {
  analyzer.OnKernelFault(Access(0, 0));
  Taken();
  analyzer.OnFailure(Site(), {700}, false);
  EXPECT_THAT(Taken(), IsEmpty());
}

TEST_F(Kernels, RacesHaveTheirSeverities) {
  analyzer.OnKernelFault(DataRace{.site = InKernel(), .space = Space::kShared});
  analyzer.OnKernelFault(
      DataRace{.site = InKernel(), .space = Space::kShared, .warp_synchronous = true});
  analyzer.OnKernelFault(DataRace{.site = InKernel(), .lost_update = true});
  analyzer.OnKernelFault(DataRace{.site = InKernel()});
  EXPECT_THAT(Taken(),
              ElementsAre("data-race", "data-race warning", "data-race", "data-race warning"));
}

TEST_F(Kernels, AnOverrunHidesNoOtherFaultButADivergedBarrierDoes) {
  const BadAccess overrun{.site = InKernel(),
                          .kind = AccessKind::kWrite,
                          .address = 64,
                          .size = 4,
                          .object = KernelObject{"tile", {0, 64}}};
  const DataRace race{.site = overrun.site, .space = Space::kShared};
  analyzer.OnKernelFault(overrun);
  analyzer.OnKernelFault(UndefinedUse{.site = overrun.site, .origin = {overrun.site}});
  analyzer.OnKernelFault(race);
  analyzer.OnKernelFault(BarrierDivergence{.site = overrun.site});
  analyzer.OnKernelFault(race);
  EXPECT_THAT(Taken(), ElementsAre("out-of-bounds", "uninitialized-read", "data-race",
                                   "barrier-divergence"));
}

TEST_F(Kernels, ASpentBudgetIsAGapAndNoFinding) {
  analyzer.OnKernelFault(KernelAbort{KernelAbort::Kind::kBudget, InKernel()});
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
