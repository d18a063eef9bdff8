// What the report reads: names, frames, suppressions and its own JSON Lines.
#include <gmock/gmock.h>

#include "base/function_names.h"
#include "report/excuses.h"
#include "report/formats/formats.h"
#include "report/json_lines.h"
#include "report/user_frames.h"

namespace cudacheck::report {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string Message(const absl::Status& status) { return std::string(status.message()); }

std::vector<std::string> UserFunctions(const std::vector<FrameRecord>& frames) {
  std::vector<std::string> names;
  for (const FrameRecord& frame : UserFrames(frames)) names.push_back(frame.function);
  return names;
}

TEST(Names, BareNameIsTheSameInEveryBuild) {
  EXPECT_EQ(BareName(Demangle("_ZL4scanPii.constprop.0")), "scan");
  EXPECT_EQ(BareName("std::pair<int, int> ns::Box<char const*>::get<2>(int) const"),
            "ns::Box::get");
  EXPECT_EQ(BareName("(anonymous namespace)::scan(int*)"), "scan");
  EXPECT_EQ(BareName("Matrix::operator<<(int)"), "Matrix::operator");
  EXPECT_EQ(KernelName("_ZN8__main__4make12_3clocals_3e4scanB2v1Ex"), "__main__::make::scan");
}

TEST(Frames, AKernelsWrapperGoesButItsHostOverloadStays) {
  const FrameRecord stub = {"__device_stub__Z5saxpyPf(float*)"};
  EXPECT_THAT(UserFunctions({stub, {"saxpy(float*)"}, {"saxpy(int)"}, {"main"}, {"_start"}}),
              ElementsAre("saxpy(int)", "main"));
  EXPECT_THAT(UserFunctions({stub, {"saxpy(int)"}}), ElementsAre("saxpy(int)"));
}

TEST(Frames, AUsersFunctionMayLookLikeCudas) {
  EXPECT_THAT(
      UserFunctions({{"cudaError cudaMalloc<int>(int**, unsigned long)"}, {"cudaScan(int*)"}}),
      ElementsAre("cudaScan(int*)"));
  EXPECT_THAT(
      UserFunctions(
          {{"atomicAdd",
            "/usr/local/cuda/bin/../targets/x86_64-linux/include/device_atomic_functions.hpp", 1},
           {"helper", "/home/ada/cuda/include/helper.cuh", 2},
           {"check", "/home/ada/lab/include/cuda_utils.h", 3},
           {"kernel", "/home/ada/lab/k.cu", 4}}),
      ElementsAre("helper", "check", "kernel"));
}

TEST(Frames, AStackIsNeverLeftEmpty) {
  const std::vector<FrameRecord> frames = UserFrames({{"void cub::Sort<int>(int*)"}});
  ASSERT_EQ(frames.size(), 1);
  EXPECT_TRUE(frames[0].foreign);
}

TEST(Frames, OnlyALaunchStandsInForAForeignPlace) {
  const StackRecord here = {"here", {{.function = "cub::Sort", .foreign = true}}};
  const StackRecord allocated = {"allocated", {{"main"}}};
  const std::vector<StackRecord> of_kernel = {here, allocated, {"launched", {{"main"}}}};
  const std::vector<StackRecord> of_call = {here, allocated};
  EXPECT_EQ(HeadlineStack(of_kernel)->role, "launched");
  EXPECT_EQ(HeadlineStack(of_call)->role, "here");
}

TEST(Suppressions, MatchFunctionsFilesLinesAndModules) {
  const FindingRecord finding{
      .check = "leak",
      .stacks = {{}, {.frames = {{"void ns::scan<int>(int*)", "/a/src/scan.cu", 42, "app"}}}}};
  for (const char* pattern :
       {"ns::scan", "*scan<int>*", "scan.cu", "src/scan.cu:42", "/a/*", "app"}) {
    EXPECT_TRUE((Suppression{"l*", pattern}.Hides(finding))) << pattern;
  }
  for (const char* pattern : {"can.cu", "scan.cu:4", "ns", "ap"}) {
    EXPECT_FALSE((Suppression{"leak", pattern}.Hides(finding))) << pattern;
  }
  EXPECT_FALSE((Suppression{"double-free", "*"}.Hides(finding)));
  EXPECT_TRUE(SuppressionFor(finding).Hides(finding));
}

TEST(Suppressions, AReadyOneSparesWhatItsFunctionCalls) {
  const FindingRecord in_main{.check = "leak", .stacks = {{.frames = {{"main", "/a/p.cu", 20}}}}};
  const FindingRecord in_callee{
      .check = "leak", .stacks = {{.frames = {{"scan()", "/a/p.cu", 5}, {"main", "/a/p.cu", 21}}}}};
  EXPECT_EQ(SuppressionFor(in_main).Text(), "leak:p.cu:20");
  EXPECT_FALSE(SuppressionFor(in_main).Hides(in_callee));
  EXPECT_EQ(SuppressionFor({.check = "leak", .stacks = {{.frames = {{"scan()"}}}}}).Text(),
            "leak:scan");
}

TEST(Suppressions, FilesFromWindowsMeanTheSame) {
  const auto rules =
      ParseSuppressions("\xEF\xBB\xBFleak:a::b \r\n\r\n  # why\r\n * :\u00A0c\t# staff\r\n");
  ASSERT_TRUE(rules.ok()) << rules.status();
  ASSERT_EQ(rules->size(), 2);
  EXPECT_EQ((*rules)[0].Text(), "leak:a::b");
  EXPECT_EQ((*rules)[1].Text(), "*:c");
}

TEST(Suppressions, ErrorsNameTheLine) {
  EXPECT_THAT(Message(ParseSuppressions("\nleek:a").status()),
              HasSubstr("line 2: unknown check 'leek'; did you mean 'leak'"));
  EXPECT_THAT(Message(ParseSuppressions("leak").status()),
              HasSubstr("line 1: expected check:pattern"));
  EXPECT_THAT(Message(ParseSuppressions("\xFF\xFEl").status()), HasSubstr("UTF-16"));
}

constexpr char kClean[] =
    R"({"type":"summary","schema":1,"device":"cpu","errors":0,"warnings":0,"calls":12,"launches":2,"unchecked_launches":0,"complete":true})"
    "\n";

RunVerdict VerdictOf(const std::string& text) {
  return Merge("", ParseJsonLines(text).records, {}).verdict();
}

TEST(JsonLines, WritesTheDocumentedSummary) {
  EXPECT_EQ(ToJsonLine(ParseJsonLines(kClean).records.at(0)), kClean);
}

TEST(JsonLines, DamageIsNamedAndTheRestKept) {
  const JsonLines lines =
      ParseJsonLines(std::string(kClean) + "{\"type\":\"later\"}\n{\"type\":\"fi\n" + kClean);
  EXPECT_EQ(lines.records.size(), 2);
  EXPECT_THAT(Message(lines.damage), HasSubstr("line 3"));
  EXPECT_THAT(Message(ParseJsonLines(std::string(100000, '[')).damage), HasSubstr("nested"));
  EXPECT_THAT(Message(ParseJsonLines(R"({"type":"summary","schema":2})").damage),
              HasSubstr("schema 2"));
  EXPECT_THAT(Message(ParseJsonLines(R"({"type":"finding","check":7})").damage),
              HasSubstr("\"check\""));
}

TEST(ExitStatus, RanksOwnFailureThenErrorsThenGaps) {
  const SummaryRecord faulty{.errors = 1, .complete = false};
  EXPECT_EQ(ExitStatus({.exitcode = 7}, 3, faulty), 3);
  EXPECT_EQ(ExitStatus({.exitcode = 7}, 256, faulty), 7);
  EXPECT_EQ(ExitStatus({.exitcode = 0}, 0, faulty), kIncompleteStatus);
  EXPECT_EQ(ExitStatus({}, 0, {.complete = true}), 0);
}

TEST(Merging, OnlyAWholeRecordIsClean) {
  EXPECT_EQ(VerdictOf(kClean), RunVerdict::kClean);
  EXPECT_EQ(VerdictOf(""), RunVerdict::kIncomplete);
  EXPECT_EQ(VerdictOf(kClean + std::string(R"({"type":"start","process":"2"})")),
            RunVerdict::kIncomplete);
  EXPECT_EQ(VerdictOf(R"({"type":"summary","schema":1,"errors":1,"calls":1,"complete":true})"),
            RunVerdict::kIncomplete);
  EXPECT_EQ(VerdictOf(R"({"type":"finding","check":"leak","severity":"error"})"),
            RunVerdict::kErrors);
}

TEST(Merging, EveryFormatSaysWhatRanUnchecked) {
  const std::string unchecked =
      R"({"type":"summary","schema":1,"errors":0,"calls":9,"launches":2,"unchecked_launches":1,)"
      R"("undecoded_calls":3,"lapses":[{"check":"leak","where":"at night","count":1}],)"
      R"("complete":true})"
      "\n";
  const MergedRun run = Merge("run", ParseJsonLines(unchecked + kClean + unchecked).records, {});
  EXPECT_EQ(
      FormatVerdict(run, {}),
      "cudacheck: verdict: clean, but 2 of 6 launches ran without checks inside; 6 CUDA calls "
      "ran without checks; leak was off 2 times at night (no memory errors found; "
      "3 processes)\n");
  EXPECT_EQ(Merge("", ParseJsonLines(unchecked).records, {.strict = true}).verdict(),
            RunVerdict::kIncomplete);
  EXPECT_EQ(Merge("", ParseJsonLines(kClean).records, {.strict = true}).verdict(),
            RunVerdict::kClean);
  const MergedRun checked = Merge("run", ParseJsonLines(kClean).records, {});
  for (const Format& format : Formats()) {
    SCOPED_TRACE(format.name);
    const std::string text = format.write({.runs = {run}, .all = run});
    EXPECT_THAT(text, HasSubstr("2 of 6 launches ran without checks inside"));
    EXPECT_THAT(text, HasSubstr("leak was off 2 times at night"));
    EXPECT_THAT(text, HasSubstr("6 CUDA calls ran without checks"));
    EXPECT_THAT(format.write({.runs = {checked}, .all = checked}),
                testing::Not(HasSubstr("without checks")));
  }
}

}  // namespace
}  // namespace cudacheck::report
