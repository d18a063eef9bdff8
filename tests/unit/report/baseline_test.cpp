#include "report/baseline.h"

#include <gmock/gmock.h>

namespace cudacheck::report {
namespace {

// The functions are innermost first, and the first is at the line.
FindingRecord Through(const std::vector<std::string>& functions,
                      const std::string& check = "data-race", uint32_t line = 1,
                      const std::string& source = "") {
  StackRecord stack{.role = "here", .source = {line, {source}}};
  for (const std::string& function : functions)
    stack.frames.push_back({function, "/lab/a.cu", stack.frames.empty() ? line : 9, "app"});
  return {.check = check, .stacks = {stack}};
}

Baseline RecordedNow(std::vector<Record> records) {
  records.push_back({"", StartRecord{.lists_consequences = true, .lists_repeats = true}});
  return Baseline(records);
}

bool IsExcused(const Baseline& baseline, const FindingRecord& finding) {
  Baseline::Claims claims;
  return baseline.Holds(finding, claims);
}

TEST(Baseline, AWarningExcusesNoError) {
  const FindingRecord error = Through({"reduce(int*)"});
  FindingRecord warning = error;
  warning.severity = Severity::kWarning;
  EXPECT_TRUE(IsExcused(RecordedNow({{"", warning}}), warning));
  EXPECT_FALSE(IsExcused(RecordedNow({{"", warning}}), error));
  EXPECT_TRUE(IsExcused(RecordedNow({{"", error}}), warning));
}

TEST(Baseline, MatchesByCallers) {
  const Baseline baseline =
      RecordedNow({{"", Through({"copy", "load", "main"})},
                   {"", RepeatRecord{Through({"copy", "walk", "walk", "main"})}}});
  EXPECT_TRUE(IsExcused(baseline, Through({"copy", "load", "main"}, "data-race", 50)));
  EXPECT_TRUE(IsExcused(baseline, Through({"copy", "walk", "walk", "walk", "main"})));
  EXPECT_FALSE(IsExcused(baseline, Through({"copy", "solution", "main"})));
  EXPECT_FALSE(IsExcused(baseline, Through({"copy", "load", "solution", "main"})));
  EXPECT_FALSE(IsExcused(baseline, Through({"copy", "main"})));
}

TEST(Baseline, ALeakExcusesOneLineThatReadsTheSame) {
  const Baseline baseline = RecordedNow({{"", Through({"main"}, "leak", 5, "cudaMalloc(&a, n);")}});
  Baseline::Claims claims;
  EXPECT_FALSE(baseline.Holds(Through({"main"}, "leak", 5, "cudaMalloc(&b, n);"), claims));
  for (int round = 0; round < 2; ++round) {
    EXPECT_TRUE(baseline.Holds(Through({"main"}, "leak", 8, "  cudaMalloc( &a,n );"), claims));
    EXPECT_FALSE(baseline.Holds(Through({"main"}, "leak", 9, "cudaMalloc(&a, n);"), claims));
  }
}

TEST(Baseline, OfTheFirstReleaseKnowsOnlyTheFirstCallers) {
  const FindingRecord recorded = Through({"allocate", "harness", "main"}, "leak");
  const FindingRecord other = Through({"allocate", "solution", "main"}, "leak");
  const Baseline once({{"", recorded}, {"", SummaryRecord()}});
  EXPECT_TRUE(IsExcused(once, Through({"allocate", "main"}, "leak")));
  EXPECT_TRUE(IsExcused(once, Through({"allocate", "harness", "run", "main"}, "leak")));
  EXPECT_FALSE(IsExcused(once, other));
  EXPECT_TRUE(
      IsExcused(Baseline({{"", recorded}, {"", SummaryRecord{.repeats = {{0, 2}}}}}), other));
}

TEST(Baseline, ListsWhatNoLongerOccurs) {
  const FindingRecord kept = Through({"a"}, "leak", 1), gone = Through({"b"}, "leak", 2);
  const Baseline baseline =
      RecordedNow({{"", kept}, {"", gone}, {"", ConsequenceRecord{Through({"c"})}}});
  EXPECT_THAT(baseline.AbsentFrom({&kept}), testing::ElementsAre("leak at a.cu:2"));
}

}  // namespace
}  // namespace cudacheck::report
