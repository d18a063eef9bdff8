// Shows each way in which the judge fails a case, and what makes it compile a case again.
#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "tests/e2e/program_cache.h"
#include "tests/e2e/verdict.h"

namespace cudacheck::e2e {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class InFolder : public testing::Test {
 protected:
  ~InFolder() override { fs::remove_all(folder_); }

  fs::path Write(const fs::path& name, const std::string& text) {
    fs::create_directories((folder_ / name).parent_path());
    std::ofstream(folder_ / name) << text;
    return folder_ / name;
  }

  const fs::path folder_ = fs::temp_directory_path() / ("judge-" + std::to_string(getpid()));
};

std::string FrameAt(int line) { return absl::StrFormat(R"({"file":"/src/a.cu","line":%d})", line); }

std::string StackOf(const std::string& role, const std::string& frames) {
  return absl::StrFormat(R"({"role":"%s","frames":[%s]})", role, frames);
}

// Plays a run of a.cu, which is flawless unless the test spoils it.
class Judging : public InFolder {
 protected:
  void Find(const std::string& check, const std::string& severity, int line,
            std::string stacks = "") {
    if (stacks.empty()) stacks = StackOf("here", FrameAt(line));
    run_.json_lines +=
        absl::StrFormat(R"({"type":"finding","check":"%s","severity":"%s","stacks":[%s]})"
                        "\n",
                        check, severity, stacks);
    run_.outcome.err += absl::StrFormat("[%s]\n  --> a.cu:%d in main\n", check, line);
    errors_ += severity == "error" ? 1 : 0;
    warnings_ += severity == "warning" ? 1 : 0;
    if (errors_ > 0) run_.outcome.status = 1;
  }

  std::vector<std::string> Judge(const std::string& source) {
    CaseRun run = run_;
    run.json_lines += absl::StrReplaceAll(
        summary_, {{"ERRORS", std::to_string(errors_)}, {"WARNINGS", std::to_string(warnings_)}});
    return Complaints(ReadCase(Write("a.cu", source)).expected, run);
  }

  void Change(const std::string& field, const std::string& changed) {
    ASSERT_EQ(absl::StrReplaceAll({{field, changed}}, &summary_), 1);
  }

  CaseRun run_{.device = "cpu",
               .outcome = {.out = "ok\n"},
               .json_lines = R"({"type":"start","process":"1"})"
                             "\n"};
  std::string summary_ = R"({"type":"summary","process":"1","errors":ERRORS,"warnings":WARNINGS,)"
                         R"("calls":3,"unchecked_launches":0,"complete":true})";
  int errors_ = 0, warnings_ = 0;
};

constexpr char kCorrect[] = "int main() {}";
constexpr char kFaulty[] = "one\ntwo  // expect: double-free\nthree";

TEST_F(Judging, PassesWhatIsExpected) {
  EXPECT_THAT(Judge(kCorrect), IsEmpty());
  Find("double-free", "error", 2);
  EXPECT_THAT(Judge(kFaulty), IsEmpty());
  Find("data-race", "warning", 3);
  Find("leak", "error", 1);
  EXPECT_THAT(Judge("// also: leak\n// expect: double-free\n// also: data-race warning"),
              IsEmpty());
}

TEST_F(Judging, FailsACrashAfterTheFinding) {
  Find("double-free", "error", 2);
  run_.outcome.status = RunCommand({"sh", "-c", "kill -KILL $$"}).status;
  EXPECT_THAT(Judge(kFaulty), ElementsAre("the exit status is 137, not 1"));
}

TEST_F(Judging, FailsAHangEvenWhereAKillIsExpected) {
  run_.outcome = RunCommand({"sleep", "infinity"}, std::chrono::seconds(0));
  EXPECT_THAT(Judge("// status: 137"), ElementsAre("it hangs"));
}

TEST_F(Judging, FailsSuccessAfterAnError) {
  Find("double-free", "error", 2);
  run_.outcome.status = 0;
  EXPECT_THAT(Judge(kFaulty), ElementsAre("the exit status is 0, not 1"));
}

TEST_F(Judging, FailsWithoutASummary) {
  Find("double-free", "error", 2);
  summary_.clear();
  EXPECT_THAT(Judge(kFaulty), ElementsAre("a process left no summary"));
  EXPECT_THAT(Judge(std::string(kFaulty) + "\n// summary: none"), IsEmpty());
}

TEST_F(Judging, FailsWithoutTheSummaryOfAChild) {
  run_.json_lines += R"({"type":"start","process":"2"})"
                     "\n";
  EXPECT_THAT(Judge(kCorrect), ElementsAre("a process left no summary"));
}

TEST_F(Judging, FailsAnIncompleteRun) {
  Change("true", "false");
  run_.json_lines += R"({"type":"gap","cause":"no PTX"})"
                     "\n";
  EXPECT_THAT(Judge(kCorrect), ElementsAre("unexpected gap: no PTX", "the summary is incomplete"));
  EXPECT_THAT(Judge("// summary: incomplete"), IsEmpty());
}

TEST_F(Judging, FailsARefusalWithoutAGap) {
  Change("true", "false");
  run_.outcome.status = 125;
  EXPECT_THAT(Judge("// status: 125\n// summary: incomplete"),
              ElementsAre("no gap explains the status"));
}

TEST_F(Judging, FailsAKernelThatRanUnchecked) {
  Change(":0", ":1");
  EXPECT_THAT(Judge(kCorrect), ElementsAre("a kernel ran unchecked"));
  EXPECT_THAT(Judge("// summary: unchecked launches"), IsEmpty());
}

TEST_F(Judging, FailsASummaryThatMiscounts) {
  ++warnings_;
  EXPECT_THAT(Judge(kCorrect), ElementsAre("the summary miscounts the findings"));
}

TEST_F(Judging, FailsACorrectProgramThatDidNothing) {
  Change(":3", ":0");
  run_.outcome.out = "not ok\n";
  EXPECT_THAT(Judge(kCorrect), ElementsAre("it did not print ok", "the checker saw no CUDA call"));
}

TEST_F(Judging, FailsTheMarkedLineInACallerOrAnotherStack) {
  Find("double-free", "error", 1,
       StackOf("here", FrameAt(1) + "," + FrameAt(2)) + "," + StackOf("launched", FrameAt(2)));
  EXPECT_THAT(Judge(kFaulty), ElementsAre("unexpected double-free error at a.cu:1",
                                          "missing double-free error at a.cu:2"));
}

TEST_F(Judging, TakesTheLaunchForTheHeadlineOfALibrarysKernel) {
  Find("double-free", "error", 2,
       StackOf("here", R"({"file":"cub.h","line":9,"foreign":true})") + "," +
           StackOf("launched", FrameAt(2)));
  EXPECT_THAT(Judge(kFaulty), IsEmpty());
}

TEST_F(Judging, FailsTextThatLeadsWithAnotherLine) {
  Find("double-free", "error", 21, StackOf("here", FrameAt(2)));
  EXPECT_THAT(Judge(kFaulty), ElementsAre("stderr does not show double-free at a.cu:2"));
}

TEST_F(Judging, FailsEverySurplusFinding) {
  Find("double-free", "error", 2);
  Find("double-free", "error", 2);
  Find("leak", "error", 1);
  Find("data-race", "warning", 3);
  EXPECT_THAT(Judge(kFaulty), ElementsAre("unexpected double-free error at a.cu:2",
                                          "unexpected leak error at a.cu:1",
                                          "unexpected data-race warning at a.cu:3"));
}

TEST_F(Judging, FailsTheWrongSeverity) {
  Find("double-free", "warning", 2);
  EXPECT_THAT(Judge(kFaulty), Contains("missing double-free error at a.cu:2"));
}

TEST_F(Judging, FailsAConsequenceThatComesBeforeItsCause) {
  Find("leak", "error", 1);
  Find("double-free", "error", 2);
  EXPECT_THAT(Judge("// also: leak\n// expect: double-free"),
              ElementsAre("double-free is not the first finding"));
}

TEST_F(Judging, ExpectsAFindingOnlyOnItsDevice) {
  Find("double-free", "error", 1);
  constexpr char kSource[] = "// expect: double-free, leak on gpu";
  EXPECT_THAT(Judge(kSource), IsEmpty());
  run_.device = "gpu";
  EXPECT_THAT(Judge(kSource), ElementsAre("missing leak error at a.cu:1"));
}

TEST_F(Judging, FailsASanitizersReport) {
  Find("double-free", "error", 2);
  run_.outcome.err += "==7==ERROR: AddressSanitizer: heap-use-after-free\n";
  EXPECT_THAT(Judge(kFaulty), ElementsAre("a sanitizer reported an error"));
}

TEST_F(Judging, FailsTheWrongText) {
  run_.outcome.err = "two";
  EXPECT_THAT(Judge("// says: one\n// never says: two\n// prints: three"),
              ElementsAre("stderr lacks: one", "stderr has: two", "stdout lacks: three"));
}

TEST_F(Judging, RefusesMalformedExpectations) {
  for (const char* source : {"// expect: leak warnign", "// expect: leak\n// expect: leak",
                             "// summary: partial", "// devices: tpu"}) {
    EXPECT_THROW(Judge(source), std::runtime_error) << source;
  }
}

// A stand-in for nvcc gives its version from a file, and logs each step that it is asked for.
class Caching : public InFolder {
 protected:
  Caching() {
    fs::permissions(Write("nvcc", R"(#!/bin/sh
cd "${0%/*}"
[ "$1" = --version ] && exec cat version
case "$*" in *" -c "*) echo compile ;; *) echo link ;; esac >>log
touch "$2")"),
                    fs::perms::owner_all);
    Write("version", "release 13.0");
    Write("include/pool.h", "");
    for (const fs::path checkout : {"one", "two"}) {
      Write(checkout / "a.cu", "#include <cstdio>\n#include \"parts/near.h\"");
      Write(checkout / "parts/near.h", " # include <pool.h>");
    }
  }

  std::string StepsFor(const std::string& checkout, const Command& flags = {},
                       const Command& link_flags = {}) {
    const fs::path log = Write("log", "");
    const ProgramCache cache(folder_ / "cache", folder_ / "nvcc", folder_ / "include");
    EXPECT_TRUE(fs::exists(cache.Build({folder_ / checkout, {"a.cu"}, flags, link_flags, "a"})));
    return ReadText(log);
  }
};

constexpr char kBothSteps[] = "compile\nlink\n";

TEST_F(Caching, SharesAProgramBetweenCheckouts) {
  EXPECT_EQ(StepsFor("one"), kBothSteps);
  EXPECT_EQ(StepsFor("two"), "");
  EXPECT_EQ(StepsFor("two", {}, {"-cudart=shared"}), "link\n");
  EXPECT_EQ(StepsFor("two", {"-G"}), kBothSteps);
}

TEST_F(Caching, CompilesAgainAfterAnyChange) {
  StepsFor("one");
  for (const char* changed : {"version", "include/pool.h", "one/parts/near.h", "one/a.cu"}) {
    Write(changed, ReadText(folder_ / changed) + " ");
    EXPECT_EQ(StepsFor("one"), kBothSteps) << changed;
  }
}

TEST_F(Caching, SaysWhatDoesNotCompile) {
  Write("nvcc", "#!/bin/sh\necho syntax error; exit 1");
  EXPECT_THAT([&] { StepsFor("one"); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("syntax error")));
}

}  // namespace
}  // namespace cudacheck::e2e
