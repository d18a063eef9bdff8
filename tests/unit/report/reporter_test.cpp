#include "report/reporter.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "report/files.h"
#include "report/formats/merged_run.h"
#include "report/json_lines.h"
#include "report/process_report.h"

namespace cudacheck {
namespace {

namespace fs = std::filesystem;
using testing::ExitedWithCode;
using testing::HasSubstr;
using testing::Not;

class ReporterTest : public testing::Test {
 protected:
  ReporterTest() {
    fs::create_directories(folder_);
    fs::current_path(folder_);
  }
  ~ReporterTest() override {
    fs::current_path("/");
    fs::remove_all(folder_);
  }

  Reporter& Start(const std::string& options = "log_path=log:json=json") {
    reporter_ =
        Reporter::Create(ParseOptions(options).value(), stacks_, [this] { ++halts_; }).value();
    reporter_->Start("gpu", "");
    return *reporter_;
  }

  StackId At(uint32_t line, const std::string& caller = "main") {
    const std::vector<Frame> frames = {{"_Z14exclusive_scanPii", folder_ / "scan.cu", line},
                                       {caller, folder_ / "scan.cu", 77}};
    return stacks_.InternDevice(frames);
  }

  StackId In(const std::string& function) {
    const Frame frame{function, "starter.cu", static_cast<uint32_t>(function.size())};
    return stacks_.InternDevice({&frame, 1});
  }

  static Finding Fault(StackId stack, Severity severity = Severity::kError) {
    return {.check = Check::kOutOfBounds,
            .severity = severity,
            .message = "m",
            .traces = {{Role::kHere, stack}}};
  }

  static std::string Read(const std::string& name) {
    return report::ReadFile(name, SIZE_MAX).value();
  }

  template <typename T>
  static std::vector<T> Records(const std::string& name = "json") {
    const report::JsonLines lines = report::ParseJsonLines(Read(name));
    EXPECT_TRUE(lines.damage.ok()) << lines.damage;
    std::vector<T> found;
    for (const report::Record& record : lines.records) {
      if (const T* body = std::get_if<T>(&record.body)) found.push_back(*body);
    }
    return found;
  }

  const fs::path folder_ =
      fs::canonical(testing::TempDir()) / ("reporter" + std::to_string(getpid()));
  StackDepot stacks_;
  std::unique_ptr<Reporter> reporter_;
  int halts_ = 0;
};

TEST_F(ReporterTest, WritesTheDocumentedReport) {
  std::ofstream("scan.cu") << std::string(41, '\n') << "    d_sums[n - 1] = 0;"
                           << std::string(29, '\n') << "  cudaMalloc(&d_sums, bytes);\n";
  const std::vector<Frame> allocated = {{"main", folder_ / "scan.cu", 71}};
  Start().Report(
      {.check = Check::kHostDeref,
       .message = "host code writes to device memory",
       .details = {"The write is at byte 4092."},
       .hint = "use cudaMemset.",
       .traces = {{Role::kHere, At(42)}, {Role::kAllocated, stacks_.InternDevice(allocated)}}});
  EXPECT_EQ(reporter_->Finish({.calls = 12, .launches = 2}, 0), 1);
  EXPECT_EQ(Read("log"), R"(cudacheck: error: host code writes to device memory [host-deref]
  --> scan.cu:42 in exclusive_scan(int*, int)
   42 |     d_sums[n - 1] = 0;
  The write is at byte 4092.
  called from  main  scan.cu:77
  allocated at main  scan.cu:71   cudaMalloc(&d_sums, bytes);
  fix: use cudaMemset.
cudacheck: 1 error (12 CUDA calls and 2 launches on the GPU)
)");
}

TEST_F(ReporterTest, CountsRepeatsOfOnePlaceFromManyThreads) {
  Start();
  std::vector<std::thread> threads;
  for (const char* caller : {"a", "b", "c", "d"}) {
    threads.emplace_back([&, caller] {
      const Finding finding = Fault(At(42, caller));
      for (int i = 0; i < 25000; ++i) reporter_->Report(finding);
    });
  }
  for (std::thread& thread : threads) thread.join();
  reporter_->Report(Fault(At(42), Severity::kWarning));
  reporter_->Finish({}, 0);
  EXPECT_EQ(Records<report::FindingRecord>().size(), 2);
  EXPECT_THAT(Read("log"), HasSubstr("1 error, 1 warning"));
  EXPECT_THAT(Read("log"), HasSubstr("out-of-bounds at scan.cu:42 happened 100000 times"));
}

TEST_F(ReporterTest, KeepsOutputShortButShowsALateError) {
  Start("log_path=log:json=json:max_reports=2:timeline=1");
  for (uint32_t line = 1; line <= 9; ++line) reporter_->Report(Fault(At(line), Severity::kWarning));
  reporter_->Report(Fault(At(50)));
  for (size_t i = 0; i < report::kMostEvents + 3; ++i) reporter_->Record({.what = "copy"});
  reporter_->Finish({}, 0);
  EXPECT_THAT(Read("log"), testing::AllOf(HasSubstr("scan.cu:50"), Not(HasSubstr("scan.cu:3")),
                                          HasSubstr("7 further findings")));
  EXPECT_EQ(Records<report::FindingRecord>().size(), 10);
  EXPECT_EQ(Records<report::TimelineRecord>().size(), report::kMostEvents);
  EXPECT_EQ(Records<report::SummaryRecord>().at(0).omitted_events, 3);
}

TEST_F(ReporterTest, WritesTheEventsAroundALateRaceOnce) {
  Start("log_path=log:json=json:timeline=1");
  for (uint64_t work = 1; work <= 9000; ++work) reporter_->Record({.what = "copy", .work = work});
  const auto race = [&](uint32_t line, uint64_t earlier) {
    Finding finding = Fault(At(line));
    finding.work = {earlier, 9000};
    reporter_->Report(finding);
  };
  race(1, 8500);
  race(2, 8000);
  race(3, 3000);  // too long ago to be kept
  reporter_->Finish({}, 0);
  const report::Timeline timeline =
      report::Merge("run", report::ParseJsonLines(Read("json")).records, {}).timelines.at(0);
  EXPECT_EQ(timeline.events.size(), report::kMostEvents + 17 + 17 + 9);
  EXPECT_EQ(timeline.events.size() + timeline.omitted_events, 9000);
  EXPECT_TRUE(std::ranges::is_sorted(timeline.events, {}, &report::TimelineRecord::number));
  for (const report::TimelineRecord& event : timeline.events) ASSERT_EQ(event.number, event.work);
}

TEST_F(ReporterTest, HaltsOnlyForErrorsThatCount) {
  std::ofstream("known") << "out-*:staff\n";
  Start("log_path=log:halt_on_error=1:suppressions=known").Report(Fault(At(1), Severity::kWarning));
  reporter_->Report(Fault(At(2, "staff")));
  EXPECT_EQ(halts_, 0);
  reporter_->Report(Fault(At(2)));
  EXPECT_EQ(halts_, 1);
}

TEST_F(ReporterTest, SaysWhetherAFindingCounts) {
  Start("log_path=log:json=baseline").Report(Fault(In("given")));
  std::ofstream("known") << "out-*:staff\n";
  Start("log_path=log:suppressions=known:baseline=baseline:max_reports=1");
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(reporter_->Report(Fault(At(1, "staff"))), Fate::kExcused);
    EXPECT_EQ(reporter_->Report(Fault(In("given"))), Fate::kExcused);
    EXPECT_EQ(reporter_->Report(Fault(At(2))), Fate::kCounted);
    EXPECT_EQ(reporter_->Report(Fault(At(2, "another_caller"))), Fate::kCounted);
    EXPECT_EQ(reporter_->Report(Fault(At(2), Severity::kWarning)), Fate::kCounted);
    EXPECT_EQ(reporter_->Report(Fault(At(3))), Fate::kExcused) << "it is past max_reports";
  }
}

TEST_F(ReporterTest, RecordsAConsequenceOncePerCallerAndNeitherShowsNorCountsIt) {
  Start("log_path=log:json=json:halt_on_error=1");
  for (const char* caller : {"a", "b"}) {
    for (int i = 0; i < 1000; ++i) reporter_->Drop(Fault(At(1, caller)));
  }
  EXPECT_EQ(reporter_->Finish({.calls = 1}, 0), 0);
  EXPECT_EQ(halts_, 0);
  EXPECT_THAT(Read("log"), testing::StartsWith("cudacheck: no memory errors found"));
  EXPECT_EQ(Records<report::ConsequenceRecord>().size(), 2);
  const report::MergedRun run = report::Merge("", report::ReadJsonLines("json").records, {});
  EXPECT_EQ(run.verdict(), report::RunVerdict::kClean);
  EXPECT_TRUE(run.findings.empty());
}

TEST_F(ReporterTest, ABaselineTellsTheCallersOfOnePlaceApart) {
  Start("log_path=log:json=baseline");
  for (const char* caller : {"a", "b"}) reporter_->Report(Fault(At(1, caller)));
  Start("log_path=log:baseline=baseline");
  for (const char* caller : {"b", "a"})
    EXPECT_EQ(reporter_->Report(Fault(At(1, caller))), Fate::kExcused);
  EXPECT_EQ(reporter_->Report(Fault(At(1, "student"))), Fate::kCounted);
}

TEST_F(ReporterTest, AFindingThatWasDroppedBeforeStillCounts) {
  Start().Drop(Fault(At(1)));
  EXPECT_EQ(reporter_->Report(Fault(At(1))), Fate::kCounted);
}

TEST_F(ReporterTest, ABaselineExcusesTheConsequencesThatItLists) {
  Start("log_path=log:json=baseline").Report(Fault(In("cause")));
  reporter_->Drop(Fault(In("consequence")));
  Start("log_path=log:baseline=baseline");
  EXPECT_EQ(reporter_->Report(Fault(In("cause"))), Fate::kExcused);
  EXPECT_EQ(reporter_->Report(Fault(In("consequence"))), Fate::kExcused);
  EXPECT_EQ(reporter_->Finish({}, 0), 0);
}

TEST_F(ReporterTest, ABaselineThatListsNoConsequencesExcusesThemAll) {
  std::ofstream("baseline")
      << R"({"type":"start","program":"a","device":"cpu","process":"1"})" << '\n'
      << R"({"type":"finding","check":"out-of-bounds","severity":"error","process":"1",)"
      << R"("stacks":[{"role":"here","frames":[{"function":"old"}]}]})" << '\n';
  Start("log_path=log:json=baseline").Report(Fault(In("appended")));
  Start("log_path=log:baseline=baseline:max_reports=1");
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(reporter_->Report(Fault(In("appended"))), Fate::kExcused);
    EXPECT_EQ(reporter_->Report(Fault(In("old"))), Fate::kExcusedWithConsequences);
    EXPECT_EQ(reporter_->Report(Fault(In("student"))), Fate::kCounted);
  }
}

TEST_F(ReporterTest, AGapMakesTheRunIncomplete) {
  Start();
  for (int i = 0; i < 2; ++i) reporter_->ReportGap({"no \xff PTX", "rebuild."});
  EXPECT_EQ(reporter_->Finish({}, 0), kIncompleteStatus);
  EXPECT_EQ(Records<report::GapRecord>().size(), 1);
  EXPECT_FALSE(Records<report::SummaryRecord>().at(0).complete);
  EXPECT_THAT(Read("log"), Not(HasSubstr("no memory errors found")));
}

TEST_F(ReporterTest, UndecodedCallsShowButLeaveTheStatusAlone) {
  EXPECT_EQ(Start().Finish({.calls = 5, .undecoded_calls = 1}, 0), 0);
  EXPECT_EQ(Records<report::SummaryRecord>().at(0).undecoded_calls, 1);
  EXPECT_THAT(Read("log"),
              HasSubstr("no memory errors found, but 1 CUDA call ran without checks ("));
}

TEST_F(ReporterTest, ALapseIsCountedAndFailsOnlyAStrictRun) {
  for (const bool strict : {false, true}) {
    Start(strict ? "log_path=log:json=json:strict=1" : "log_path=log:json=json");
    reporter_->ReportLapse({"leak", "at night"});
    reporter_->ReportLapse({"leak", "at night"});
    EXPECT_EQ(reporter_->Finish({.calls = 1}, 0), strict ? kIncompleteStatus : 0);
    EXPECT_EQ(Records<report::SummaryRecord>().back().complete, !strict);
    EXPECT_EQ(Records<report::SummaryRecord>().back().lapses.at(0).count, 2);
  }
  EXPECT_THAT(Read("log"), HasSubstr("no memory errors found, but leak was off 2 times at night"));
}

TEST_F(ReporterTest, WritesNothingUnlessStarted) {
  EXPECT_EQ(Reporter::Create({.json = "json"}, stacks_, nullptr).value()->Finish({}, 4), 4);
  EXPECT_FALSE(fs::exists("json"));
}

TEST_F(ReporterTest, ADyingProcessSaysSo) {
  Start().Abandon({.calls = 3, .undecoded_calls = 2}, SIGABRT);
  EXPECT_EQ(Records<report::SummaryRecord>().at(0).undecoded_calls, 2);
  EXPECT_EQ(Records<report::SummaryRecord>().at(0).signal, SIGABRT);
  EXPECT_THAT(Read("log"), HasSubstr("incomplete: the program died of SIGABRT"));
}

TEST_F(ReporterTest, AForkedChildReportsForItself) {
  Start("log_path=log:json=%p").Report(Fault(At(1)));
  EXPECT_EXIT(_exit(reporter_->Finish({}, 0)), ExitedWithCode(0), "");
  const pid_t child = fork();
  if (child == 0) {
    reporter_->Report(Fault(At(1)));
    _exit(reporter_->Finish({}, 0));
  }
  waitpid(child, nullptr, 0);
  EXPECT_EQ(Records<report::SummaryRecord>(std::to_string(child)).at(0).errors, 1);
  EXPECT_EQ(Records<report::FindingRecord>(std::to_string(getpid())).size(), 1);
}

TEST_F(ReporterTest, NeverWritesToAFileThatTookItsDescriptor) {
  const auto program = [&] {
    Start();
    fs::current_path("/");
    const int own = open((folder_ / "own").c_str(), O_WRONLY | O_CREAT, 0600);
    for (int descriptor = 200; descriptor < 210; ++descriptor) dup2(own, descriptor);
    reporter_->Report(Fault(At(1)));
    _exit(reporter_->Finish({}, 0));
  };
  EXPECT_EXIT(program(), ExitedWithCode(1), "");
  EXPECT_EQ(Read("own"), "");
  EXPECT_EQ(Records<report::FindingRecord>().size(), 1);
}

TEST_F(ReporterTest, OutlivesItsStandardError) {
  const auto closes_it = [&] {
    Start("");
    close(STDERR_FILENO);
    _exit(reporter_->Finish({}, 0));
  };
  EXPECT_EXIT(closes_it(), ExitedWithCode(0), "no memory errors found");
  const auto has_broken_pipe = [&] {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0 || dup2(ends[1], STDERR_FILENO) < 0 || close(ends[0]) != 0) _exit(9);
    std::signal(SIGPIPE, SIG_DFL);
    Start("").Report(Fault(At(1)));
    _exit(reporter_->Finish({}, 0));
  };
  EXPECT_EXIT(has_broken_pipe(), ExitedWithCode(1), "");
}

TEST_F(ReporterTest, AFileThatCannotGrowIsNeitherFatalNorClean) {
  std::ofstream("json") << std::string(4096, '\n');
  const auto program = [&] {
    const rlimit limit = {4096, 4096};
    setrlimit(RLIMIT_FSIZE, &limit);
    _exit(Start("json=json").Finish({}, 0));
  };
  EXPECT_EXIT(program(), ExitedWithCode(kIncompleteStatus), "cannot write to .*json");
}

Address caller = 0;
void NoteCaller() { caller = reinterpret_cast<Address>(__builtin_return_address(0)); }

TEST_F(ReporterTest, NamesFramesOfAnUnloadedModule) {
  void* plugin = dlopen(PLUGIN, RTLD_NOW);
  ASSERT_NE(plugin, nullptr);

  reinterpret_cast<void (*)(void (*)())>(dlsym(plugin, "CallFromPlugin"))(NoteCaller);
  Start().RememberModules();
  dlclose(plugin);
  reporter_->Report(Fault(stacks_.InternHost({&caller, 1})));
  EXPECT_THAT(Read("log"), HasSubstr("plugin.cpp:2 in CallFromPlugin"));
}

}  // namespace
}  // namespace cudacheck
