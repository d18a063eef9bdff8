// The proof that threads keep apart. A wrong one would hide a race, so it is held against the race
// check itself, in launches that are too small for the engine to try a proof.
#include <cstdlib>
#include <iostream>
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "engine/ownership/walk.h"
#include "tests/unit/engine/rig.h"

namespace cudacheck::engine::ownership {
namespace {

constexpr uint32_t kArrayBytes = 1 << 20;

// The body finds its place in the grid in x and y, and in t a number of its own. a and b point into
// the middle of two arrays, and n is an argument.
std::string KernelAround(const std::string& body) {
  return absl::StrCat(R"(.version 8.0 .target sm_80 .address_size 64
    .visible .entry k(.param .u64 first, .param .u64 second, .param .u64 third) {
    .reg .b64 a, b, q; .reg .b32 x, y, t, n, u, v, w, i, j, r<400>; .reg .pred p, p<100>;
    ld.param.u64 a, [first]; ld.param.u64 b, [second]; ld.param.u32 n, [third];
    mov.u32 u, %ctaid.x; mov.u32 v, %ntid.x; mov.u32 w, %tid.x; mad.lo.s32 x, u, v, w;
    mov.u32 u, %ctaid.y; mov.u32 v, %ntid.y; mov.u32 w, %tid.y; mad.lo.s32 y, u, v, w;
    mad.lo.s32 t, y, 4096, x; mov.u32 i, 0; mov.u32 j, 0;
  )",
                      body, "\nret; }");
}

struct Launch {
  Dim3 grid, block;
  uint32_t n = 0;
};

class Ownership : public testing::Test {
 protected:
  ObjectSet Proved(const std::string& body, const Launch& launch) {
    const absl::StatusOr<ptx::Module> module = ptx::Parse(KernelAround(body));
    EXPECT_TRUE(module.ok()) << module.status() << body;
    const std::optional<AddressSlice> slice =
        AddressSlice::Of(std::get<ptx::Function>(module->items.back()),
                         {{"first", 0}, {"second", 8}, {"third", 16}});
    if (!slice) return 0;
    const auto [grid, block, n] = launch;
    const std::vector<uint64_t> arguments = ArgumentsOf(launch);
    return ObjectsKeptApart(*slice, {grid.x, grid.y, grid.z}, {block.x, block.y, block.z},
                            std::as_bytes(std::span(arguments)), arrays_);
  }

  ObjectSet Racy(const std::string& body, const Launch& launch) {
    rig_.faults.clear();
    for (const Range array : arrays_) rig_.memory->Set(array.begin, 0, array.size);
    EXPECT_NE(rig_.RunGrid(KernelAround(body), "k", launch.grid, launch.block, ArgumentsOf(launch)),
              Outcome::kUnsupported)
        << body;
    ObjectSet racy = 0;
    for (const KernelFault& fault : rig_.faults) {
      if (const auto* race = std::get_if<DataRace>(&fault))
        racy |= race->object_base == arrays_[0].begin ? kA : kB;
    }
    return racy;
  }

  static constexpr ObjectSet kA = 1, kB = 2;

 private:
  std::vector<uint64_t> ArgumentsOf(const Launch& launch) const {
    return {arrays_[0].begin + kArrayBytes / 2, arrays_[1].begin + kArrayBytes / 2, launch.n};
  }

  Rig rig_{{.cpu_threads = 1}};
  const std::array<Range, 2> arrays_{Range{rig_.Zeros(kArrayBytes / 4), kArrayBytes},
                                     Range{rig_.Zeros(kArrayBytes / 4), kArrayBytes}};
};

// Adds the thread's number to a[u].
const char* const kUpdate =
    "mad.wide.s32 q, u, 4, a; ld.global.u32 v, [q]; add.u32 v, v, t; st.global.u32 [q], v;";

TEST_F(Ownership, AGuardKeepsColumnsFromRunningIntoTheNextOne) {
  const auto body = [](const char* leaves_if) {
    return absl::StrCat("setp.", leaves_if, ".s32 p, y, n; @p ret; mad.lo.s32 u, x, n, y;",
                        kUpdate);
  };
  const Launch launch{{8, 8}, {16, 16}, 120};
  EXPECT_EQ(Proved(body("ge"), launch), kA | kB);
  EXPECT_EQ(Racy(body("ge"), launch), 0u);
  EXPECT_EQ(Racy(body("gt"), launch), kA);
}

TEST_F(Ownership, ALoopStaysInTheThreadsOwnRow) {
  const auto body = [](const char* goes_on_if) {
    return absl::StrCat("again: mad.lo.s32 u, x, n, i;", kUpdate, "add.s32 i, i, 1; setp.",
                        goes_on_if, ".s32 p, i, n; @p bra again;");
  };
  const Launch launch{{16}, {128}, 50};
  EXPECT_EQ(Proved(body("lt"), launch), kA | kB);
  EXPECT_EQ(Racy(body("lt"), launch), 0u);
  EXPECT_EQ(Racy(body("le"), launch), kA);
}

TEST_F(Ownership, AStrideOfLessThanTheGridIsARace) {
  const auto body = [](int stride) {
    return absl::StrCat("mov.u32 u, x; again:", kUpdate, "add.s32 u, u, ", stride,
                        "; setp.lt.s32 p, u, n; @p bra again;");
  };
  const Launch launch{{16}, {128}, 10'000};
  EXPECT_EQ(Proved(body(2048), launch), kA | kB);
  EXPECT_EQ(Racy(body(2047), launch), kA);
}

TEST_F(Ownership, ALoadedIndexCostsTheProofOfItsArrayAlone) {
  const std::string body =
      absl::StrCat("mad.wide.s32 q, x, 4, b; ld.global.u32 u, [q]; st.global.u32 [q], 1;", kUpdate);
  const Launch launch{{64}, {256}};
  EXPECT_EQ(Proved(body, launch), kB);
  EXPECT_EQ(Racy(body, launch), kA);
}

TEST_F(Ownership, AProofHoldsForOneLaunchOnly) {
  const std::string body = absl::StrCat("mul.lo.s32 u, x, n;", kUpdate);
  EXPECT_EQ(Racy(body, {{64}, {256}, 1}), 0u);
  EXPECT_EQ(Racy(body, {{64}, {256}, 0}), kA);
  EXPECT_EQ(Racy(body, {{64}, {128, 2}, 1}), kA);
}

// Kernels that mostly keep to an element or a row for each thread, and stray from it a little.
class RandomKernel {
 public:
  explicit RandomKernel(uint32_t seed) : random_(seed) {
    launch_.grid = {OneOf<uint32_t>({1, 2, 3}), OneOf<uint32_t>({1, 1, 2})};
    launch_.block = {OneOf<uint32_t>({1, 4, 5, 16, 33}), OneOf<uint32_t>({1, 1, 2, 3})};
    width_ = int(launch_.grid.x * launch_.block.x);
    height_ = int(launch_.grid.y * launch_.block.y);
    launch_.n = OneOf({width_, width_, width_ - 1, width_ + 3, height_, 4, 9});
    for (std::string& home : homes_) home = AHome();
    for (int left = 1 + Below(3); left != 0; --left) AddStatement(0);
  }

  const Launch& launch() const { return launch_; }
  const std::string& body() const { return body_; }

 private:
  // Not a distribution, whose numbers would differ between standard libraries.
  int Below(size_t limit) { return int(random_() % limit); }
  template <typename T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[Below(choices.size())];
  }
  std::string Word(std::initializer_list<const char*> choices) { return OneOf(choices); }
  std::string ANumber() {
    return absl::StrCat(OneOf({0, 1, 1, 2, 3, 4, 8, -1, -2, width_, width_ / 2, height_}));
  }

  // Gives the register of the result.
  std::string Emit(const std::string& opcode, const std::string& sources) {
    std::string result = absl::StrCat("r", registers_++);
    absl::StrAppend(&body_, opcode, " ", result, ", ", sources, ";\n");
    return result;
  }

  std::string AValue(int depth) {
    if (depth == 0 || Below(4) == 0) {
      const std::string leaf = Word({"x", "x", "y", "n", "i", "j", "%tid.x", "%ctaid.x", "%tid.y"});
      return Emit("mov.u32", Below(4) == 0 ? ANumber() : leaf);
    }
    const std::string a = AValue(depth - 1);
    const std::string b = Below(2) == 0 ? ANumber() : AValue(depth - 1);
    switch (Below(8)) {
      case 0: {
        const std::string opcode = Word({"shl.b32", "shr.u32", "shr.s32"});
        return Emit(opcode, absl::StrCat(a, ", ", OneOf({1, 1, 2, 5, 30, 31})));
      }
      case 1: {
        const std::string opcode = Word({"div.s32", "div.u32", "rem.s32", "rem.u32"});
        return Emit(opcode, absl::StrCat(a, ", ", OneOf({2, 3, 4, width_, 64})));
      }
      case 2:
        return Emit("selp.b32", absl::StrCat(a, ", ", b, ", ", ACondition(depth - 1)));
      case 3:
        return Emit(Word({"not.b32", "neg.s32", "cvt.s32.s8", "cvt.u32.u8", "cvt.u32.u16"}), a);
      default:
        return Emit(Word({"add.s32", "add.s32", "sub.s32", "mul.lo.s32", "and.b32", "or.b32",
                          "xor.b32", "min.s32", "max.s32", "min.u32", "max.u32"}),
                    absl::StrCat(a, ", ", b));
    }
  }

  std::string ACondition(int depth) {
    const bool joins_two = depth > 0 && Below(4) == 0;
    const std::string a = joins_two ? ACondition(depth - 1) : AValue(depth);
    const std::string b = joins_two ? ACondition(depth - 1) : AValue(0);
    std::string opcode = Word({"and.pred", "or.pred"});
    if (!joins_two) {
      opcode = "setp." + Word({"lt", "lt", "le", "gt", "ge", "eq", "ne"});
      opcode += Word({".s32", ".u32"});
    }
    std::string result = absl::StrCat("p", predicates_++);
    absl::StrAppendFormat(&body_, "%s %s, %s, %s;\n", opcode, result, a, b);
    return result;
  }

  // The index of a thread's first element.
  std::string AHome() {
    const std::string pitch = Below(4) == 0 ? "n" : absl::StrCat(std::max(width_, height_));
    std::string home =
        Emit("mad.lo.s32", Below(2) == 0 ? "y, " + pitch + ", x" : "x, " + pitch + ", y");
    if (Below(8) == 0) home = Emit("add.s32", home + ", " + AValue(2));
    return Emit("mul.lo.s32", home + ", " + Word({"1", "1", "-1", "2", "4", "n", "9"}));
  }

  void AddAccess() {
    const int array = Below(2);
    std::string index = Below(12) == 0 ? AValue(2) : homes_[array];
    if (Below(2) == 0) {
      const std::string step = Below(3) == 0 ? AValue(1) : Word({"i", "j", "1"});
      index = Emit("mad.lo.s32",
                   absl::StrCat(step, ", ", OneOf({1, 1, 1, -1, width_ * height_}), ", ", index));
    }
    const std::string guard = Below(4) == 0 ? "@" + ACondition(1) : "";
    const std::string access =
        Word({"st.global.u32 [q], t", "st.global.u32 [q], t", "ld.global.u32 v, [q]",
              "ld.global.u32 v, [q]", "st.global.u8 [q+3], t", "ld.global.u16 v, [q+4]",
              "st.u32 [q], t", "red.global.add.u32 [q], 1"});
    absl::StrAppendFormat(&body_, "mad.wide.%s q, %s, 4, %s; %s %s;\n",
                          Below(8) == 0 ? "u32" : "s32", index, array == 0 ? "a" : "b", guard,
                          access);
  }

  // A second counter ends a loop that would not.
  void AddLoop(int depth) {
    const std::string counter = depth == 0 ? "i" : "j", label = absl::StrCat("again", labels_++);
    const std::string start = Below(3) == 0 ? AValue(1) : "0", turns = Emit("mov.u32", "0");
    absl::StrAppendFormat(&body_, "mov.u32 %s, %s; %s:\n", counter, start, label);
    for (int left = 1 + Below(2); left != 0; --left) AddStatement(depth + 1);
    const std::string step = Word({"1", "1", "1", "2", "-1", "n"});
    const std::string end = Below(3) == 0 ? AValue(1) : Word({"n", "2", "4", "9"});
    absl::StrAppendFormat(&body_,
                          "add.s32 %1$s, %1$s, %2$s; add.s32 %3$s, %3$s, 1;"
                          "setp.gt.s32 p, %3$s, 12; @p ret;"
                          "setp.%4$s.s32 p, %1$s, %5$s; @p bra %6$s;\n",
                          counter, step, turns, Word({"lt", "lt", "le", "ne"}), end, label);
  }

  void AddStatement(int depth) {
    const int kind = depth < 2 ? Below(8) : 0;
    if (kind < 4) return AddAccess();
    if (kind < 6) return AddLoop(depth);
    const std::string label = absl::StrCat("over", labels_++), condition = ACondition(1);
    absl::StrAppendFormat(&body_, "@%s%s bra %s;\n", Word({"", "!"}), condition, label);
    if (Below(3) == 0) {
      const std::string home = homes_[Below(2)], shift = AValue(1);
      absl::StrAppendFormat(&body_, "add.s32 %1$s, %1$s, %2$s;\n", home, shift);
    }
    AddStatement(depth + 1);
    absl::StrAppend(&body_, label, ":\n");
  }

  std::mt19937 random_;
  Launch launch_;
  int width_ = 0, height_ = 0, registers_ = 0, predicates_ = 0, labels_ = 0;
  std::array<std::string, 2> homes_;
  std::string body_;
};

// RACE_SEEDS asks for a longer run.
TEST_F(Ownership, NoProofHoldsWhereTheRaceCheckFindsARace) {
  const char* chosen = std::getenv("RACE_SEEDS");
  const uint32_t seeds = chosen != nullptr ? std::stoul(chosen) : 2000 / kSeedDivisor;
  uint32_t proved_kernels = 0, racy_kernels = 0;
  for (uint32_t seed = 0; seed < seeds; ++seed) {
    const RandomKernel kernel(seed);
    const ObjectSet proved = Proved(kernel.body(), kernel.launch());
    const ObjectSet racy = Racy(kernel.body(), kernel.launch());
    ASSERT_EQ(proved & racy, 0u) << "seed " << seed << "\n" << kernel.body();
    proved_kernels += proved == (kA | kB);
    racy_kernels += racy != 0;
  }
  std::cout << seeds << " kernels, " << proved_kernels << " proved, " << racy_kernels << " racy\n";
  EXPECT_GT(proved_kernels, seeds / 4);
  EXPECT_GT(racy_kernels, seeds / 10);
}

}  // namespace
}  // namespace cudacheck::engine::ownership
