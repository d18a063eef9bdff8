// Instructions that are more than a function of their operands. tests/conformance has the others.
#include <numeric>

#include "tests/unit/engine/fixture.h"

namespace cudacheck::engine {
namespace {

using Words = std::vector<uint32_t>;

class Instructions : public EngineTest {
 protected:
  // Makes a[i] = i + 1.
  void SetUp() override {
    ASSERT_TRUE(IsClean("add.u32 x, t, 1; st.global.u32 [at], x;", 1, 1000));
  }
  Words Results(size_t count) { return rig.Read(unwritten, count); }
};

// One thread copies `bytes` of `from` into s. All wait for `expected` bytes, and store s into b.
std::string BulkCopy(const std::string& from, int bytes, int expected) {
  return R"(elect.sync _|p, -1; setp.lt.and.u32 p, t, 32, p;
    @p mbarrier.init.shared.b64 [beside], 1; bar.sync 0;
    @p mbarrier.arrive.expect_tx.release.cta.shared::cta.b64 _, [beside], )" +
         std::to_string(expected) +
         "; @p cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [s], [" + from +
         "], " + std::to_string(bytes) + R"(, [beside];
    wait: mbarrier.try_wait.parity.shared::cta.b64 p, [beside], 0; @!p bra wait;
    ld.shared.u32 x, [st]; st.global.u32 [bt], x;)";
}

TEST_F(Instructions, ABulkCopyCompletesItsBarrier) {
  EXPECT_TRUE(IsClean(BulkCopy("a+16", 256, 256)));
  Words expected(64);
  std::iota(expected.begin(), expected.end(), 5);
  EXPECT_EQ(Results(64), expected);
}

TEST_F(Instructions, ABulkCopyIsCheckedOnBothSides) {
  EXPECT_EQ(OnlyFault<BadAccess>(BulkCopy("a+3760", 256, 256)).address, zeros + 4000);
  EXPECT_EQ(OnlyFault<BadAccess>(BulkCopy("a", 272, 272)).space, Space::kShared);
  EXPECT_TRUE(OnlyFault<BadAccess>(BulkCopy("a+8", 256, 256)).misaligned);
}

TEST_F(Instructions, ABarrierThatExpectsTooManyBytesNeverOpens) {
  EXPECT_EQ(OnlyFault<KernelAbort>(BulkCopy("a", 128, 256)).kind, KernelAbort::Kind::kDeadlock);
}

TEST_F(Instructions, BytesMayArriveBeforeTheyAreExpected) {
  EXPECT_TRUE(IsClean(R"(mbarrier.init.shared.b64 [beside], 1;
    mbarrier.complete_tx.shared.b64 [beside], 48; mbarrier.expect_tx.shared.b64 [beside], 16;
    mbarrier.test_wait.parity.shared.b64 p, [beside], 0; selp.u32 x, 1, 0, p;
    mbarrier.arrive.expect_tx.shared.b64 q, [beside], 32;
    mbarrier.try_wait.shared.b64 p, [beside], q, 100; selp.u32 y, 1, 0, p;
    st.global.v2.u32 [b], {x, y};)",
                      1, 1));
  EXPECT_EQ(Results(2), (Words{0, 1}));
}

TEST_F(Instructions, ABulkCopyCarriesUnwrittenBytesAlong) {
  EXPECT_TRUE(IsClean(R"(st.bulk.weak.shared::cta [s], 24, 0;
    cp.async.bulk.global.shared::cta.bulk_group [a], [s], 32;
    cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;
    ld.global.u32 x, [a+20]; setp.ne.u32 p, x, 0; @p trap;)",
                      1, 1));
  OnlyFault<UndefinedUse>("ld.global.u32 x, [a+24]; setp.eq.u32 p, x, 9; @p ret; bar.sync 0;", 1,
                          1);
}

TEST_F(Instructions, ACopyThatFillsWithZerosReadsOnlyWhatItIsTold) {
  // The source is the last eight bytes of a, and thread t reads t of them.
  const std::string copy = R"(st.global.v2.u32 [a+3992], {0x04030201, 0x08070605}; bar.sync 0;
    mad.lo.u32 x, t, 4, st; cp.async.ca.shared.global [x], [a+3992], 8, t; cp.async.wait_all;
    ld.shared.u64 q, [x]; mad.wide.u32 bt, t, 8, b; st.global.u64 [bt], q;)";
  EXPECT_TRUE(IsClean(copy, 1, 9));
  const std::vector<uint64_t> got = rig.Read<uint64_t>(unwritten, 9);
  EXPECT_EQ(got[0], 0u);
  EXPECT_EQ(got[5], 0x05'0403'0201u);
  EXPECT_EQ(got[8], 0x0807'0605'0403'0201u);

  const std::string guarded =
      "; cp.async.ca.shared.global [st], [at+3992], 4, p;"
      "ld.shared.u32 x, [st]; st.global.u32 [bt], x;";
  EXPECT_TRUE(IsClean("setp.ge.u32 p, t, 2" + guarded));
  EXPECT_EQ(Results(3), (Words{0x04030201, 0x08070605, 0}));
  EXPECT_EQ(OnlyFault<BadAccess>("setp.ge.u32 p, t, 3" + guarded).address, zeros + 4000);
}

TEST_F(Instructions, WhatIsNotUnderstoodIsRefused) {
  for (const char* code :
       {"add.u32 x, x, 1, 2;", "ld.global.L2::unheard.u32 x, [a];", "ld.shared::far.u32 x, [s];",
        "prefetch.global.unheard [a];", "add.uni.u32 x, x, 1;",
        "bra.unheard on; on:", "sub.u16x2 x, x, y;",
        "cp.async.bulk.global.shared::cta.bulk_group.cp_mask [a], [s], 16, 1;"}) {
    EXPECT_EQ(Run(code), Outcome::kUnsupported) << code;
  }
  EXPECT_TRUE(IsClean(R"(createpolicy.fractional.L2::evict_last.L2::evict_first.b64 q, 0.5;
    prefetch.global.L2::evict_last [a]; cp.async.bulk.prefetch.L2.global.L2::cache_hint [a], 32, q;
    ld.global.L1::no_allocate.L2::cache_hint.L2::128B.u32 x, [at], q; griddepcontrol.wait;)"));
}

}  // namespace
}  // namespace cudacheck::engine
