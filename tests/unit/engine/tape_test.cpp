// A block that plays a tape must do what its ops would. The mistakes here are all in the last
// block, long after the tapes were recorded.
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tests/unit/engine/fixture.h"

namespace cudacheck::engine {
namespace {

constexpr uint32_t kManyBlocks = 600, kBlockSize = 64, kGridSize = kManyBlocks * kBlockSize;

class Tapes : public testing::Test {
 protected:
  // Sums each block's numbers by a tree. In `before`, p holds for the last block's thread 3, and z
  // is the distance in bytes at which the tree's first step reads.
  void Reduce(const std::string& before,
              const std::string& first_store = "st.shared.u32 [st], t;") {
    std::string body =
        absl::StrCat("mov.u32 z, 128; setp.eq.u32 p, t, ", kGridSize - kBlockSize + 3, ";", before,
                     first_store, "mov.u32 y, %tid.x;");
    for (int half = 32; half > 0; half /= 2) {
      absl::StrAppendFormat(&body,
                            "bar.sync 0; setp.ge.u32 p, y, %1$d; @p bra over%1$d; add.u32 x, st, "
                            "z; ld.shared.u32 x, [x];"
                            "ld.shared.u32 t, [st]; add.u32 x, x, t; st.shared.u32 [st], x; "
                            "over%1$d: mov.u32 z, %2$d;",
                            half, 2 * half);
    }
    body +=
        "bar.sync 0; ld.shared.u32 x, [s]; setp.ne.u32 p, x, 1; @p bra store; mov.u32 x, 0; "
        "st.global.u32 [at], x; store: st.global.u32 [bt], x;";
    ASSERT_EQ(rig.Run(KernelWith(body), "k", kManyBlocks, kBlockSize, {unwritten, sums}),
              Outcome::kDone);
  }
  template <typename Fault>
  void ExpectInLastBlock() {
    ASSERT_FALSE(rig.faults.empty());
    EXPECT_EQ(std::get<Fault>(rig.faults.front()).site.block.x, kManyBlocks - 1);
  }

  Rig rig{{.cpu_threads = 1}};
  const Address unwritten = rig.Allocate(kGridSize), sums = rig.Zeros(kGridSize);
};

TEST_F(Tapes, GiveEachBlockItsOwnSum) {
  Reduce("");
  EXPECT_TRUE(rig.faults.empty());
  const std::vector<uint32_t> all = rig.Read(sums, kGridSize);
  for (uint32_t first = 0; first < kGridSize; first += kBlockSize)
    ASSERT_EQ(all[first], kBlockSize * first + kBlockSize * (kBlockSize - 1) / 2);
}

TEST_F(Tapes, HideNoOverrunOfALateBlock) {
  Reduce("selp.u32 z, 256, z, p;");
  ExpectInLastBlock<BadAccess>();
}

TEST_F(Tapes, HideNoRaceOfALateBlock) {
  Reduce("selp.u32 z, 4, z, p;");
  ExpectInLastBlock<DataRace>();
}

TEST_F(Tapes, HideNoElementThatALateBlockLeavesUnwritten) {
  Reduce("", "@!p st.shared.u32 [st], t;");
  ExpectInLastBlock<UndefinedUse>();
}

TEST_F(Tapes, HideNoGarbageThatALateBlockLoads) {
  Reduce("@p ld.global.u32 t, [at];");
  ExpectInLastBlock<UndefinedUse>();
}

// Registers r0 to r3 hold data, and i0 and i1 what depends on the thread, and seldom on the block.
class RandomKernel {
 public:
  explicit RandomKernel(uint32_t seed) : random_(seed) {
    text_ = R"(.version 8.0 .target sm_80 .address_size 64
      .visible .entry k(.param .u64 out) {
      .reg .b32 r0, r1, r2, r3, i0, i1, u, t, x, y, base, turn; .reg .b64 q, w; .reg .pred p, kept;
      .shared .align 16 .b8 s[2048];
      mov.u32 u, %tid.x; mov.u32 x, %ctaid.x; mov.u32 y, %ntid.x; mad.lo.u32 t, x, y, u;
      mul.lo.u32 r0, t, 2654435761; xor.b32 r1, r0, 77; add.u32 r2, r0, t; not.b32 r3, t;
      mov.u32 i0, u; mov.u32 i1, u; setp.lt.u32 kept, u, 40; mov.u32 base, s; mad.lo.u32 y, u, 16, base;
      st.shared.v4.u32 [y], {r0, r1, r2, r3}; st.shared.v4.u32 [y+1024], {r3, r2, r1, r0};)";
    if (Below(4) == 0) text_ += "setp.gt.u32 p, t, 30000; @p xor.b32 i1, u, 1;";
    text_ += "mov.u32 turn, 0; again:";
    for (uint32_t left = 2 + Below(5); left != 0; --left) AddInterval();
    absl::StrAppendFormat(&text_, R"(add.u32 turn, turn, 1; setp.lt.u32 p, turn, %d; @p bra again;
      bar.sync 0; mad.lo.u32 y, u, 16, base; ld.shared.u32 x, [y]; selp.u32 y, i0, i1, kept;
      add.u32 r0, r0, x; add.u32 r1, r1, y; ld.param.u64 q, [out]; mad.wide.u32 q, t, 16, q;
      st.global.v4.u32 [q], {r0, r1, r2, r3}; ret; })",
                          1 + Below(3));
  }

  const std::string& text() const { return text_; }

 private:
  uint32_t Below(uint32_t limit) { return random_() % limit; }
  std::string Data() { return absl::StrCat("r", Below(4)); }
  std::string Index() { return absl::StrCat("i", Below(2)); }

  // An interval's threads keep to their own 32 bytes, so that most kernels have no race.
  void AddInterval() {
    text_ += "\nbar.sync 0;";
    const std::string index = Index();
    const uint32_t flip = Below(2) * Below(64), stride = 4 << Below(4);
    for (uint32_t left = 1 + Below(5); left != 0; --left) {
      const std::string label = absl::StrCat("over", text_.size());
      if (Below(8) == 0) text_ += "@kept bra " + label + ";";
      if (Below(2) == 0) {
        absl::StrAppendFormat(&text_, "setp.ge.u32 p, %s, %d; @p bra %s;",
                              Below(30) == 0 ? Data() : Index(), 1 << Below(6), label);
      }
      absl::StrAppendFormat(&text_, "xor.b32 x, %s, %d; mad.lo.u32 x, x, %d, base;", index, flip,
                            stride);
      AddAccess(stride);
      absl::StrAppendFormat(&text_, "mad.lo.u32 %s, %s, 3, %s;", Data(), Data(),
                            Below(3) == 0 ? Index() : Data());
      text_ += label + ":";
    }
    if (Below(3) == 0) absl::StrAppendFormat(&text_, "xor.b32 %1$s, %1$s, turn;", index);
    if (Below(3) == 0) absl::StrAppendFormat(&text_, "setp.lt.u32 kept, %s, %d;", index, Below(64));
  }

  void AddAccess(uint32_t stride) {
    const bool stores = Below(2) == 0;
    const uint32_t kind = Below(stride > 4 ? 6 : 4);
    const std::string type = std::array{"u32", "u32", "u8", "u16", "v2.u32", "u64"}[kind];
    const std::string data = kind == 5 ? "w" : kind == 4 ? "{r1, r2}" : Data();
    if (stores) {
      absl::StrAppendFormat(&text_, "mov.b64 w, {r0, r3}; st.shared.%s [x], %s;", type, data);
    } else {
      absl::StrAppendFormat(&text_, "ld.shared.%s %s, [x]; %s", type, data,
                            kind == 5 ? "mov.b64 {r3, r0}, w;" : "");
    }
  }

  std::mt19937 random_;
  std::string text_;
};

// A pedantic launch makes no tapes.
TEST(RandomTapes, GiveTheResultsAndTheFaultsOfTheOps) {
#ifdef UNDER_THREAD_SANITIZER
  GTEST_SKIP() << "it has one thread";
#endif
  Rig with({.cpu_threads = 1}), without({.pedantic = true, .cpu_threads = 1});
  const Address first = with.Zeros(size_t{4} * kGridSize),
                second = without.Zeros(size_t{4} * kGridSize);
  for (uint32_t seed = 0; seed < 50 / kSeedDivisor; ++seed) {
    const RandomKernel kernel(seed);
    ASSERT_EQ(with.Run(kernel.text(), "k", kManyBlocks, kBlockSize, {first}), Outcome::kDone)
        << kernel.text();
    without.Run(kernel.text(), "k", kManyBlocks, kBlockSize, {second});
    ASSERT_TRUE(with.Read(first, size_t{4} * kGridSize) ==
                without.Read(second, size_t{4} * kGridSize))
        << kernel.text();
    ASSERT_EQ(with.faults.size(), without.faults.size()) << kernel.text();
  }
}

}  // namespace
}  // namespace cudacheck::engine
