// When asynchronous copies count as done.
#include "tests/unit/engine/fixture.h"

namespace cudacheck::engine {
namespace {

using Lacks = UnfinishedCopy::Lacks;

class AsyncCopies : public EngineTest {
 protected:
  UnfinishedCopy Unfinished(const std::string& body, uint32_t threads = 64) {
    const DataRace race = OnlyFault<DataRace>(body, 1, threads);
    EXPECT_TRUE(race.copy) << body;
    return race.copy.value_or(UnfinishedCopy{});
  }

  const std::string copy = "cp.async.ca.shared.global [st], [at], 4;";
  const std::string commit = "cp.async.commit_group;", sync = "bar.sync 0;";
  const std::string read_own = "ld.shared.u32 x, [st];";
  const std::string read_other = "xor.b32 y, st, 128; ld.shared.u32 x, [y];";
  const std::string first = "setp.eq.u32 p, t, 0;";

  std::string Init(int count) const {
    return first + "@p mbarrier.init.shared.b64 [beside], " + std::to_string(count) + ";" + sync;
  }
  static std::string Wait(int parity) {
    return "{ .reg .pred done; again: mbarrier.try_wait.parity.shared.b64 done, [beside], " +
           std::to_string(parity) + "; @!done bra again; }";
  }
};

TEST_F(AsyncCopies, AThreadMustCommitAndWaitEvenForItsOwnCopy) {
  EXPECT_EQ(Unfinished(copy + read_own).lacks, Lacks::kCommit);
  EXPECT_EQ(Unfinished(copy + "cp.async.wait_group 0;" + read_own).lacks, Lacks::kCommit);
  EXPECT_EQ(Unfinished(copy + commit + sync + read_own).lacks, Lacks::kWait);
  EXPECT_TRUE(IsClean(copy + commit + "cp.async.wait_group 0;" + read_own));
  EXPECT_TRUE(IsClean(copy + "cp.async.wait_all;" + read_own));
}

TEST_F(AsyncCopies, AWaitLeavesTheNewestGroupsPendingEvenEmptyOnes) {
  const std::string three = copy + commit + commit + commit;
  EXPECT_EQ(Unfinished(three + "cp.async.wait_group 3;" + read_own).later_groups, 2u);
  EXPECT_TRUE(IsClean(three + "cp.async.wait_group 2;" + read_own));
}

TEST_F(AsyncCopies, OtherThreadsNeedABarrierAfterTheWait) {
  const std::string wait = "cp.async.wait_all;";
  const std::string neighbour = "xor.b32 y, st, 4; ld.shared.u32 x, [y];";
  EXPECT_EQ(Unfinished(copy + sync + wait + neighbour).lacks, Lacks::kBarrier);
  EXPECT_TRUE(IsClean(copy + wait + "bar.warp.sync -1;" + neighbour));
  EXPECT_TRUE(IsClean(copy + wait + sync + read_other));
  EXPECT_TRUE(IsClean(copy + wait + "bar.sync 1, 64;" + read_other, 3));
}

TEST_F(AsyncCopies, StoresAndAtomicsMustWaitTooButCopiesNeedNot) {
  EXPECT_EQ(Unfinished(copy + commit + "st.shared.u8 [st+1], 1;").lacks, Lacks::kWait);
  EXPECT_EQ(Unfinished(copy + commit + "red.shared.add.u32 [st], 1;").lacks, Lacks::kWait);
  EXPECT_TRUE(IsClean(copy + commit + copy + "cp.async.wait_all;" + read_own));
}

TEST_F(AsyncCopies, ZerosArriveLateAsWell) {
  EXPECT_EQ(Unfinished("cp.async.ca.shared.global [st], [at], 4, 0;" + read_own).lacks,
            Lacks::kCommit);
}

TEST_F(AsyncCopies, ThreadsThatCopyTheSameMayReadAfterTheirOwnWait) {
  const std::string same = "cp.async.ca.shared.global [s], [a], 4;" + commit + sync;
  EXPECT_TRUE(IsClean(same + "cp.async.wait_group 0; ld.shared.u32 x, [s];"));
  EXPECT_EQ(Unfinished(same + "ld.shared.u32 x, [s];").lacks, Lacks::kWait);
}

TEST_F(AsyncCopies, AnMbarrierCoversTheCopiesBeforeTheArrival) {
  const std::string report = "cp.async.mbarrier.arrive.noinc.shared.b64 [beside];";
  EXPECT_TRUE(IsClean(Init(64) + copy + report + Wait(0) + read_other));
  EXPECT_EQ(Unfinished(Init(64) + copy + report + sync + read_other).lacks, Lacks::kMbarrier);
  EXPECT_EQ(Unfinished(Init(64) + report + copy + sync + Wait(0) + read_other).lacks,
            Lacks::kCommit);
  const std::string arrive = "mbarrier.arrive.shared.b64 _, [beside];";
  EXPECT_EQ(Unfinished(Init(64) + copy + arrive + Wait(0) + read_other).lacks, Lacks::kCommit);
}

TEST_F(AsyncCopies, EachPhaseNeedsAWaitOfItsOwn) {
  const std::string round = R"(@p mbarrier.arrive.expect_tx.shared.b64 _, [beside], 256;
    @p cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [s], [a], 256, [beside];)";
  const std::string start = Init(1) + round + Wait(0) + read_own + sync + round;
  EXPECT_TRUE(IsClean(start + Wait(1) + read_own));
  EXPECT_TRUE(IsClean(start + "@!p bra on;" + Wait(1) + "on:" + sync + read_own));
  EXPECT_EQ(Unfinished(start + sync + read_own).lacks, Lacks::kMbarrier);
  EXPECT_EQ(Unfinished(start + "cp.async.wait_all;" + sync + read_own).lacks, Lacks::kMbarrier);
}

TEST_F(AsyncCopies, ABulkStoreFreesItsSourceBeforeItsDestinationIsThere) {
  const std::string store = R"(st.bulk.weak.shared::cta [s], 32, 0;
    cp.async.bulk.global.shared::cta.bulk_group [b], [s], 32; cp.async.bulk.commit_group;)";
  const std::string reuse = "st.shared.u32 [s+4], 1;", fetch = "ld.global.u32 x, [b+20];";
  EXPECT_TRUE(IsClean(store + read_own, 1, 1));
  EXPECT_TRUE(Unfinished(store + "cp.async.wait_all;" + reuse, 1).is_bulk);
  EXPECT_TRUE(IsClean(store + "cp.async.bulk.wait_group.read 0;" + reuse, 1, 1));
  EXPECT_EQ(Unfinished(store + "cp.async.bulk.wait_group.read 0;" + fetch, 1).lacks, Lacks::kWait);
  EXPECT_TRUE(IsClean(store + "cp.async.bulk.wait_group 0;" + reuse + fetch, 1, 1));
}

TEST_F(AsyncCopies, ABlockInheritsNoPendingCopy) {
  EXPECT_TRUE(IsClean("st.shared.u32 [st], 1;" + read_own + copy, 4));
}

}  // namespace
}  // namespace cudacheck::engine
