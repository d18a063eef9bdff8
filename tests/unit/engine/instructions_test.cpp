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
    cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;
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
      "; cp.async.ca.shared.global [st], [at+3992], 4, p; cp.async.wait_all;"
      "ld.shared.u32 x, [st]; st.global.u32 [bt], x;";
  EXPECT_TRUE(IsClean("setp.ge.u32 p, t, 2" + guarded));
  EXPECT_EQ(Results(3), (Words{0x04030201, 0x08070605, 0}));
  EXPECT_EQ(OnlyFault<BadAccess>("setp.ge.u32 p, t, 3" + guarded).address, zeros + 4000);
}

// The values here and in the next three tests are worked out from PTX's manual.
TEST_F(Instructions, RareFormsGiveTheirDocumentedValues) {
  constexpr std::pair<const char*, uint32_t> kForms[] = {
      {"vabsdiff4.u32.u32.u32 x, 0x01FF0304, 0x04000201, 9", 0x03FF0103},
      {"vabsdiff2.s32.s32.s32.add x, 0xFFFF0005, 0x00020001, 100", 107},
      {"vsub4.s32.s32.s32.sat x, 0x807F0500, 0x01FF0701, 0", 0x807FFEFF},
      {"vavrg2.s32.s32.s32 x, 0xFFFE0001, 0xFFFF0002, 0", 0xFFFE0002},
      {"vshl.u32.u32.u32.clamp.add x, 3, 4, 1", 49},
      {"vshr.u32.u32.u32.clamp.add x, 0xFFFFFFFF, 40, 1", 1},
      {"max.xorsign.abs.f32 x, -3.0, 2.0", 0xC0400000},
      {"min.xorsign.abs.f16x2 x, 0xC200BC00, 0x4000C000", 0xC0003C00},
      {"cvt.rn.satfinite.f16x2.f32 x, 1e9, -1e9", 0x7BFFFBFF},
      {"cvt.rna.satfinite.tf32.f32 x, 0f7F800000", 0x7F7FE000},
      {"cvt.pack.sat.s16.s32 x, 70000, -5", 0x7FFFFFFB},
      {"cvt.pack.sat.u8.s32.b32 x, 300, -1, 0x1234", 0x1234FF00},
      {"setp.eq.u32 p, t, 1; lop3.or.b32 x|p, 6, 3, 7, 0x80, p; @p add.u32 x, x, 10", 12},
      {"mov.u32 x, 3 > 2 && !0 ? 5 : 7", 5},
      {"mov.u32 x, (-1 < 1U) + 2 * (-1 < 1) + 4 * (2 == 2 || 1 != 1) + 8 * (6 & 3 && 4)", 14},
      {"mov.u32 x, (~7 >> 60) + ((.s64)~7 >> 60)", 14},
  };
  for (const auto& [code, value] : kForms) {
    EXPECT_TRUE(IsClean(std::string(code) + "; st.global.u32 [b], x;", 1, 1)) << code;
    EXPECT_EQ(Results(1)[0], value) << code;
  }
}

TEST_F(Instructions, EightWordsMoveAsOneAlignedAccess) {
  const std::string copy =
      R"(.reg .b32 w<8>; ld.global.v8.b32 {w0, w1, w2, w3, w4, w5, w6, w7}, [a];
    st.global.v8.b32 [q], {w7, w6, w5, w4, w3, w2, w1, w0};)";
  EXPECT_TRUE(IsClean("mov.b64 q, b;" + copy, 1, 1));
  EXPECT_EQ(Results(8), (Words{8, 7, 6, 5, 4, 3, 2, 1}));
  EXPECT_TRUE(OnlyFault<BadAccess>("add.s64 q, b, 16;" + copy, 1, 1).misaligned);
}

TEST_F(Instructions, FloatsAreComputedInPairsAndComparedInThrees) {
  // The pair is (1 + 2^-23, 3).
  EXPECT_TRUE(IsClean(R"(.reg .b64 r; mov.b64 q, {0f3F800001, 0f40400000};
    fma.rn.f32x2 r, q, q, q; st.global.b64 [b], r; mul.rp.ftz.f32x2 r, q, q; st.global.b64 [b+8], r;
    max.abs.f32 x, 1.0, -4.0, 2.0; min.NaN.f32 y, 1.0, 2.0, 0f7FC00000;
    st.global.v2.b32 [b+16], {x, y};)",
                      1, 1));
  EXPECT_EQ(rig.Read<float>(unwritten, 5),
            (std::vector<float>{2 + 0x1p-21, 12, 1 + 0x3p-23, 9, 4}));
  EXPECT_EQ(Results(6)[5], 0x7FFF'FFFFu);
}

TEST_F(Instructions, NoBlockTakesOverAnother) {
  EXPECT_TRUE(IsClean(R"(.reg .b128 answer; mbarrier.init.shared.b64 [beside], 1;
    clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [s], [beside];
    mbarrier.arrive.expect_tx.relaxed.cta.shared::cta.b64 _, [beside], 16;
    wait: mbarrier.try_wait.parity.shared.b64 p, [beside], 0; @!p bra wait;
    ld.shared.b128 answer, [s]; clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 p, answer;
    selp.u32 x, 7, 5, p; st.global.u32 [bt], x;)",
                      2, 1));
  EXPECT_EQ(Results(2), (Words{5, 5}));
}

TEST_F(Instructions, ADirectiveThatIsNotUnderstoodIsRefused) {
  const auto run = [&](const std::string& target, const std::string& attribute) {
    return rig.Run(".version 8.0 .target " + target + " .address_size 64 .entry k() " + attribute +
                       " { ret; }",
                   "k", 1, 1, {});
  };
  EXPECT_EQ(run("sm_90, debug", ".maxnreg 32 .explicitcluster .reqnctapercluster 1"),
            Outcome::kDone);
  EXPECT_EQ(run("sm_90", ".unheard 2"), Outcome::kUnsupported);
  EXPECT_EQ(rig.gaps,
            std::vector<std::string>{"the CPU device does not support the PTX directive .unheard"});
  EXPECT_EQ(run("sm_90, map_f64_to_f32", ""), Outcome::kDone);
  EXPECT_EQ(rig.Run(".version 8.0 .target sm_90, map_f64_to_f32 .address_size 64 .entry k() { .reg "
                    ".f64 x; mov.f64 x, 1.0; }",
                    "k", 1, 1, {}),
            Outcome::kUnsupported);
}

TEST_F(Instructions, WhatIsNotUnderstoodIsRefused) {
  for (const char* code :
       {"add.u32 x, x, 1, 2;", "ld.global.L2::unheard.u32 x, [a];", "ld.shared::far.u32 x, [s];",
        "prefetch.global.unheard [a];", "fence.unheard.cta;", "add.uni.u32 x, x, 1;",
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
