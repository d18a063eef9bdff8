// The inserted checks must find what the CPU engine's own find, and change nothing else.
#include <gtest/gtest.h>

#include <ostream>
#include <tuple>

#include "tests/instrumentation/machine.h"

namespace cudacheck::gpu {

void PrintTo(const SeenFault& fault, std::ostream* out) {
  *out << "line " << fault.line << ", thread " << fault.thread << ", offset " << fault.offset
       << (fault.misaligned ? ", misaligned" : "");
}

std::ostream& operator<<(std::ostream& out, Form form) {
  return out << (form.may_defer ? "deferring, " : "examining, ")
             << (form.tuning == Tuning::kFastToRun ? "fast to run" : "fast to compile")
             << (form.shape.Covers({}) ? "" : ", fitted");
}

namespace {

struct Case {
  const char* kernel;
  int last_good, first_bad;
};

void PrintTo(const Case& c, std::ostream* out) { *out << c.kernel; }

class Checks : public testing::TestWithParam<Case> {};

TEST_P(Checks, AgreeWithTheEngine) {
  const auto [kernel, good, bad] = GetParam();
  for (const char* build : {"lineinfo", "G"}) {
    for (const int n : {good, bad}) {
      const Observed original = RunKernel(build, kernel, n, kOriginal);
      ASSERT_EQ(original.by_engine.empty(), n == good) << build << " " << n;
      for (const Form form : kForms) {
        SCOPED_TRACE(testing::Message() << build << ", n " << n << ", " << form);
        const Observed checked = RunKernel(build, kernel, n, form);
        EXPECT_TRUE(checked.by_engine.empty()) << "a bad access was not left out";
        EXPECT_EQ(checked.memory, original.memory);
        ASSERT_EQ(checked.by_checks.empty(), n == good);
        if (n == bad) {
          EXPECT_EQ(checked.by_checks[0], original.by_engine[0]);
        }
      }
    }
  }
}

constexpr Case kCases[] = {
    {"plain", 32, 33},         {"below", 0, 1},      {"guarded", 32, 33},  {"merged", 30, 31},
    {"gather", 32, 33},        {"atomic", 32, 33},   {"vector", 48, 52},   {"chosen", 32, 33},
    {"rising", 64, 65},        {"rising", 63, 68},   {"falling", 64, 65},  {"striding", 64, 65},
    {"striding", 1, 200},      {"shared", 0, 1},     {"dynamic", 0, 1},    {"local", 0, 1},
    {"through_calls", 32, 33}, {"loaded", 32, 33},   {"tiles", 33, 34},    {"plain", 0, 1 << 20},
    {"nested", 8, 9},          {"nested", 2, 30},    {"window", 9, 10},    {"window", 1, 20},
    {"border", 64, 80},        {"triangle", 10, 12}, {"either", 32, 33},   {"sometimes", 66, 67},
    {"row_pointers", 8, 9},    {"walk", 60, 61},     {"butterfly", 16, 32}};

INSTANTIATE_TEST_SUITE_P(All, Checks, testing::ValuesIn(kCases), [](const auto& info) {
  return info.param.kernel + std::to_string(info.param.first_bad);
});

TEST(Alignment, AMisalignedVectorIsLeftOut) {
  for (const Form form : kForms) {
    EXPECT_TRUE(RunKernel("lineinfo", "vector", 4, form).by_checks.empty());
    const Observed skewed = RunKernel("lineinfo", "vector", 1, form);
    ASSERT_FALSE(skewed.by_checks.empty());
    EXPECT_TRUE(skewed.by_checks[0].misaligned);
    EXPECT_TRUE(skewed.by_engine.empty());
  }
}

TEST(Matrices, OneBadLineLeavesTheWholeAccessOut) {
  for (const auto& [kernel, good, bad] : {std::tuple("tile", 0, 8), {"rows", 8, 9}}) {
    for (const char* build : {"lineinfo", "G"}) {
      for (const Form form : kForms) {
        SCOPED_TRACE(testing::Message() << kernel << ", " << build << ", " << form);
        const Observed correct = RunKernel(build, kernel, good, form);
        EXPECT_TRUE(correct.by_checks.empty());
        EXPECT_EQ(correct.memory, RunKernel(build, kernel, good, kOriginal).memory);
        const Observed faulty = RunKernel(build, kernel, bad, form);
        EXPECT_TRUE(faulty.by_engine.empty()) << "a bad access was not left out";
        ASSERT_FALSE(faulty.by_checks.empty());
        EXPECT_EQ(faulty.by_checks[0].offset, 256);
        EXPECT_EQ(faulty.memory[64], 0);
      }
    }
  }
}

TEST(Runaways, AreReportedAndEnd) {
  for (const auto& [kernel, n, offset] : {std::tuple("wrapping", 2, -4), {"searching", 1, 4096}}) {
    for (const Form form : kForms) {
      EXPECT_TRUE(RunKernel("lineinfo", kernel, 0, form).by_checks.empty()) << kernel;
      const Observed runaway = RunKernel("lineinfo", kernel, n, form);
      ASSERT_FALSE(runaway.by_checks.empty()) << kernel;
      EXPECT_EQ(runaway.by_checks[0].offset, offset) << kernel;
    }
  }
}

TEST(Savings, ChecksAreMergedHoistedAndDropped) {
  const auto counts = [](const char* kernel) {
    return RunKernel("lineinfo", kernel, 0, Form{}).counts;
  };
  EXPECT_EQ(counts("merged").accesses, 4U);
  EXPECT_EQ(counts("merged").inline_checks, 2U);
  for (const char* loop : {"rising", "falling", "striding", "border"})
    EXPECT_GE(counts(loop).hoisted_loops, 1U) << loop;
  // The nest as a whole, and for few rounds its inner loop.
  for (const char* nest : {"nested", "window"}) EXPECT_GE(counts(nest).hoisted_loops, 2U) << nest;
  EXPECT_GE(counts("local").proved, 1U);
}

TEST(Savings, OnlyALibrarysOwnKernelIsTrustedWithItsStorage) {
  const Form quick{.tuning = Tuning::kFastToCompile};
  const CheckCounts own = RunKernel("lineinfo", "_ZN3cub3OwnEPiS0_i", 0, quick).counts;
  EXPECT_EQ(own.accesses - own.proved, 2U);  // those to global memory
  EXPECT_TRUE(RunKernel("lineinfo", "uses_library", 0, quick).by_checks.empty());
  EXPECT_FALSE(RunKernel("lineinfo", "uses_library", 1, quick).by_checks.empty());
}

TEST(Savings, TheLaunchsShapeProvesAccessesToTiles) {
  const auto unproved = [](Form form) {
    const CheckCounts counts = RunKernel("lineinfo", "two_tiles", 0, form).counts;
    return counts.accesses - counts.proved;
  };
  EXPECT_EQ(unproved({}), 6U);
  EXPECT_EQ(unproved(kFitted), 2U);  // those to global memory
  EXPECT_EQ(unproved({.shape = {{32, 1, 1}, 124}}), 4U);
  EXPECT_EQ(unproved({.shape = {{33, 1, 1}, 128}}), 6U);
}

}  // namespace
}  // namespace cudacheck::gpu
