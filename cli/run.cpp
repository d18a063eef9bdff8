// `cudacheck ./app` and `cudacheck app.cu`: one verdict for a whole process tree.
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <optional>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/text.h"
#include "cli/closing_report.h"
#include "cli/compile.h"
#include "cli/configuration.h"
#include "cli/outputs.h"
#include "cli/process_tree.h"
#include "cli/python.h"
#include "cli/refusal.h"
#include "cli/subcommands.h"
#include "cli/test_suites.h"
#include "report/json_lines.h"
#include "report/output.h"
#include "report/reporter.h"

namespace cudacheck::cli {
namespace {

using report::Record;

constexpr std::string_view kGdbScript =
#include "stop_at_errors.gdb.inc"
    ;
static_assert(kBreakSignal == SIGURG, "the script names this signal");

// The same job inside gdb, which runs it and stops in the user's frame at each error.
Job InDebugger(Job job, const Scratch& scratch) {
  const std::string gdb = FindProgram("gdb"), script = scratch / "stop_at_errors.gdb";
  if (gdb.empty()) throw Refusal("--gdb needs gdb, which is not on the PATH");
  WriteFile(script, kGdbScript);
  job.command.insert(job.command.begin(), {gdb, "-quiet", "-x", script, "-ex", "run", "--args"});
  // gdb and its shell stay unchecked; the script hands the library to the program alone.
  job.environment["CUDACHECK_GDB_PRELOAD"] = job.environment.extract("LD_PRELOAD").mapped();
  job.timeout = {};
  return job;
}

class CheckedRun {
 public:
  explicit CheckedRun(const CommandLine& arguments)
      : arguments_(arguments),
        run_{.command = CommandText(arguments.operands),
             .cuda_is_optional = arguments.cuda_is_optional} {}

  int Perform() {
    try {
      WriteAsIncomplete(arguments_, "cudacheck was stopped before the end");
      Prepare();
      CompileAndLaunch();
    } catch (const Refusal& refusal) {
      RecordRefusal(refusal.what());
      throw;
    }
    const std::vector<Record> records = ReadRecords();
    CompleteRunRecord(records);
    const report::MergedRun all = Conclude(records);
    PrintClosingReport(all, options_);
    const bool is_as_expected = !arguments_.expect.empty() && MeetsExpectation(all);
    TellOuterCommand(records, is_as_expected);
    if (outcome_.interrupted_by == SIGINT && outcome_.signal == SIGINT) {
      scratch_.reset();
      std::raise(SIGINT);  // dying of Ctrl-C as the program did makes a shell's loop stop too
    }
    if (!arguments_.expect.empty()) return is_as_expected ? 0 : 1;
    return ExitStatus(options_, OwnStatus(), all.totals);
  }

 private:
  void Prepare() {
    RunConfiguration configuration = Configure(arguments_);
    RefuseToOverwriteWork("json", configuration.options.json);
    RefuseToOverwriteWork("log-path", configuration.options.log_path);
    configuration_ = std::move(configuration);
    AnnounceConfig(arguments_, configuration_);
    // The library applies them, but a bad file is best refused before the program runs.
    baseline_ = OrRefuse(report::Excuses::Read(options_)).baseline;
    if (!arguments_.expect.empty()) OrRefuse(report::NamesACheck(arguments_.expect));
    MakeFolderOf(options_.json);
    MakeFolderOf(options_.log_path);
    scratch_.emplace();
  }

  void CompileAndLaunch() {
    if (!IsSource(arguments_.operands.front())) return Launch(WithInterpreter(arguments_.operands));
    const Compilation compilation = CompileSources(
        arguments_.operands, std::chrono::seconds(options_.timeout), *scratch_, run_);
    outcome_ = compilation.outcome;
    if (!compilation.command.empty()) Launch(compilation.command);
  }

  // Failures to write are dropped here: the user is told of the first refusal, which is the cause.
  void RecordRefusal(const std::string& cause) const {
    const Record record = RecordOf({.command = run_.command, .shortfalls = {cause}});
    CauseOfRefusal([&] { WriteAsIncomplete(arguments_, cause); });
    CauseOfRefusal([&] { WriteRecords(options_.json, {record}, "a"); });
    CauseOfRefusal([&] { WriteRecords(options_.verdict_json, {record}, "a"); });
  }

  std::vector<Record> WithRun(std::vector<Record> records) const {
    records.push_back(RecordOf(run_));
    return records;
  }

  report::MergedRun Merged(const std::vector<Record>& records) const {
    report::MergedRun run = report::Merge(run_.command, WithRun(records),
                                          {.require_success = options_.require_success});
    NoteAbsent(baseline_, run);
    return run;
  }

  Environment LibraryEnvironment() const {
    std::vector<Setting> settings = configuration_.settings;
    std::erase_if(settings, [](const Setting& s) {
      return FindOption(s.key)->scope == OptionScope::kCommand ||
             MatchesAny("verdict_json,command_stderr", s.key);
    });
    settings.push_back({"verdict_json", LiteralPath(*scratch_ / "run.jsonl")});
    // A program may be run again without a skipped test, so then only the command shows findings.
    settings.push_back({"command_stderr",
                        MaySkipTests() ? report::kNoFile : report::IdentityOfFile(STDERR_FILENO)});
    if (arguments_.gdb) settings.push_back({"break_on_error", "1"});
    if (std::ranges::any_of(arguments_.outputs,
                            [](auto& o) { return o.format->write == report::WriteHtml; })) {
      settings.insert(settings.begin(), {"timeline", "1"});
    }
    Environment environment = {
        {"CUDACHECK_OPTIONS", JoinSettings(settings)},
        {"LD_PRELOAD", Appended("LD_PRELOAD", scratch_->Library("libcudacheck.so"))}};
    for (const std::string& library : arguments_.preloads)
      environment["LD_PRELOAD"] += ":" + library;
    if (arguments_.blocks_launches) environment["CUDA_LAUNCH_BLOCKING"] = "1";
    environment.merge(PythonEnvironment(options_, *scratch_));
    if (!HasDriver()) {
      const auto stand_in = scratch_->Library("cudacheck/driver/libcuda.so.1");
      environment["LD_LIBRARY_PATH"] = Appended("LD_LIBRARY_PATH", stand_in.parent_path());
    }
    return environment;
  }

  bool MaySkipTests() const {
    return options_.skip_unsupported && !options_.strict && !arguments_.gdb;
  }

  std::vector<Record> RecordsSoFar() const {
    return report::ReadJsonLines(*scratch_ / "run.jsonl").records;
  }

  std::set<int> CudaUsers() const {
    std::set<int> users;
    for (const Record& record : RecordsSoFar())
      users.insert(static_cast<int>(std::strtol(record.process.c_str(), nullptr, 10)));
    return users;
  }

  void RunToItsEnd(Job job) {
    using namespace std::chrono;
    const auto end = steady_clock::now() + job.timeout;
    std::vector<Record> skips;
    for (;;) {
      WriteRecords(LiteralPath(*scratch_ / "run.jsonl"), skips);
      outcome_ = RunTree(job);
      if (!MaySkipTests() || outcome_.interrupted_by != 0 || outcome_.timed_out) return;
      const std::vector<report::GapRecord> stops =
          LeaveOutStoppedTests(RecordsSoFar(), outcome_.process, options_.test, job);
      if (stops.empty()) return;
      for (const report::GapRecord& stop : stops) {
        Say(Printable(stop.test) + " needs a GPU, so the tests are run again without it");
        skips.push_back({report::NewProcessId(), stop});
        if (options_.json.find("%p") == std::string::npos)
          WriteRecords(options_.json, {skips.back()}, "a");
      }
      if (job.timeout != 0s) job.timeout = std::max(ceil<seconds>(end - steady_clock::now()), 1s);
    }
  }

  void Launch(const std::vector<std::string>& command) {
    Job job{.command = command,
            .environment = LibraryEnvironment(),
            .timeout = std::chrono::seconds(options_.timeout),
            .cuda_users = [this] { return CudaUsers(); }};
    NameTestsOfCtest(job, *scratch_);
    RunToItsEnd(arguments_.gdb ? InDebugger(job, *scratch_) : job);
    was_launched_ = true;
    run_.status = outcome_.status;
    run_.timed_out = outcome_.timed_out;
    const std::string& program = command.front();
    if (!outcome_.start_failure.empty()) {
      const bool is_here =
          program.find('/') == program.npos && !FindProgram("./" + program).empty();
      run_.shortfalls.push_back("cannot run " + program + ": " + outcome_.start_failure +
                                (is_here ? "; did you mean ./" + program + "?" : ""));
    } else if (outcome_.timed_out) {
      run_.shortfalls.push_back(
          "the run was ended after " + Counted(options_.timeout, "second") +
          "; look for an endless loop, try a smaller input, or raise --timeout");
    } else if (outcome_.signal != 0) {
      run_.shortfalls.push_back(
          absl::StrFormat("%s died of %s", BaseName(program), SignalName(outcome_.signal)));
    } else if (outcome_.interrupted_by != 0 && !arguments_.gdb) {
      run_.shortfalls.push_back("the run was interrupted by " +
                                SignalName(outcome_.interrupted_by));
    }
  }

  std::vector<Record> ReadRecords() {
    if (!was_launched_) return {};
    report::JsonLines lines = report::ReadJsonLines(*scratch_ / "run.jsonl");
    if (!lines.damage.ok()) {
      run_.shortfalls.push_back("the record of the run is damaged: " +
                                std::string(lines.damage.message()));
    }
    return std::move(lines.records);
  }

  // Puts every reason for incompleteness into the run record. Merged later with other runs, this
  // one's lack of a CUDA call or of a launch would no longer show.
  void CompleteRunRecord(const std::vector<Record>& records) {
    const report::MergedRun all =
        report::Merge("", WithRun(records), {.require_launch = options_.require_launch});
    run_.shortfalls = all.shortfalls;
    const int status = OwnStatus();
    const bool may_be_the_checkers =
        (all.totals.errors > 0 && std::cmp_equal(status, options_.exitcode)) ||
        (!all.totals.complete && status == kIncompleteStatus) ||
        (!all.totals.skipped_tests.empty() && status == report::kSkippedStatus);
    const bool is_a_programs = std::ranges::any_of(records, [&](const Record& record) {
      const auto* summary = std::get_if<report::SummaryRecord>(&record.body);
      return summary != nullptr && summary->status == status;
    });
    run_.program_failed =
        status != 0 && outcome_.signal == 0 && (is_a_programs || !may_be_the_checkers);
  }

  report::MergedRun Conclude(const std::vector<Record>& records) const {
    // With %p each process has its own file. The command adds one only for news of its own: that
    // the run is incomplete, or that the program failed.
    const bool is_per_process = options_.json.find("%p") != std::string::npos;
    report::MergedRun all = Merged(records);
    if (ExpandPath(options_.json).ok() &&
        (!is_per_process || !all.totals.complete || run_.program_failed)) {
      const std::string failure =
          CauseOfRefusal([&] { WriteRecords(options_.json, WithRun({}), "a"); });
      if (!failure.empty()) {
        all.shortfalls.push_back(failure);
        all.totals.complete = false;
      }
    }
    WriteRecords(arguments_.save, WithRun(records));
    return WriteOutputs(arguments_.outputs, {.runs = {all}, .points = arguments_.points},
                        options_.color);
  }

  bool MeetsExpectation(const report::MergedRun& all) const {
    const bool found = std::ranges::any_of(all.findings, [&](const report::MergedFinding& finding) {
      return !finding.record.in_baseline && Matches(arguments_.expect, finding.record.check);
    });
    Say((found ? "found, as expected: " : "expected, but not found: ") + arguments_.expect);
    return found;
  }

  // Under `cudacheck ctest` or ctest -T memcheck, this command runs inside another, which needs
  // the records too. A run that met --expect is passed on as a clean one.
  void TellOuterCommand(std::vector<Record> records, bool is_as_expected) const {
    if (!is_as_expected) {
      for (Record& record : records) {
        if (auto* start = std::get_if<report::StartRecord>(&record.body))
          start->withholds_findings =
              options_.command_stderr != report::IdentityOfFile(STDERR_FILENO);
      }
      report::RunRecord run = run_;
      run.program_failed = false;  // whoever started this command judges its status
      records.push_back(RecordOf(run));
      return WriteRecords(options_.verdict_json, records, "a");
    }
    report::SummaryRecord summary = Merged(records).totals;
    summary.errors = summary.warnings = 0;
    summary.calls = std::max<uint64_t>(summary.calls, 1);
    summary.complete = true;
    const std::string process = report::NewProcessId();
    records = {{process, report::StartRecord{.device = summary.device}}};
    if (!options_.test.empty()) records.push_back({process, report::TestRecord{options_.test}});
    records.push_back({process, summary});
    WriteRecords(options_.verdict_json, records, "a");
  }

  int OwnStatus() const {
    const bool has_one = was_launched_ && !outcome_.timed_out && outcome_.start_failure.empty();
    return has_one && !arguments_.ignore_program_status ? outcome_.status : 0;
  }

  const CommandLine& arguments_;
  RunConfiguration configuration_;
  const Options& options_ = configuration_.options;
  report::Baseline baseline_;
  std::optional<Scratch> scratch_;
  report::RunRecord run_;
  JobOutcome outcome_;  // of the program, or of the compiler if there is no program
  bool was_launched_ = false;
};

}  // namespace

int Run(const CommandLine& arguments) {
  if (arguments.operands.empty()) {
    throw Refusal("name a program or a .cu file to check, as in: cudacheck ./app (see --help)");
  }
  RefuseToOverwriteWork(arguments);
  return CheckedRun(arguments).Perform();
}

}  // namespace cudacheck::cli
