// `cudacheck ./app` and `cudacheck app.cu`: one verdict for a whole process tree.
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "absl/strings/str_format.h"
#include "cli/compile.h"
#include "cli/configuration.h"
#include "cli/debugger.h"
#include "cli/outputs.h"
#include "cli/process_tree.h"
#include "cli/refusal.h"
#include "cli/subcommands.h"
#include "options/path_template.h"
#include "options/text.h"
#include "report/json_lines.h"

namespace cudacheck::cli {
namespace {

using report::Record;

class CheckedRun {
 public:
  explicit CheckedRun(const Arguments& arguments)
      : arguments_(arguments),
        configuration_(Configure(arguments)),
        options_(configuration_.options),
        run_{.command = CommandText(arguments.operands),
             .cuda_is_optional = arguments.cuda_is_optional} {
    RulesOf(options_);  // the library applies them; a bad file is best refused before it runs
    if (!configuration_.file.empty() && arguments.config.empty()) {
      Say("using " + Printable(report::RelativeTo(style_.folder, configuration_.file)));
    }
  }

  int Check() {
    WritePlaceholders();
    std::vector<std::string> command = arguments_.operands;
    if (IsSource(command.front())) command = CompileSources(command, scratch_, run_);
    if (run_.built) Launch(command);

    std::vector<Record> records = ReadRecords();
    if (options_.require_launch && Merged(records).totals.complete) {
      run_.shortfalls = report::Merge("", WithRun(records), {.require_launch = true}).shortfalls;
    }
    const report::MergedRun all = Conclude(records);
    std::fputs(report::FormatVerdict(all, style_).c_str(), stderr);
    if (all.totals.calls == 0 && run_.shortfalls.empty() &&
        all.verdict() == report::Verdict::kIncomplete) {
      std::fputs("  `cudacheck doctor PROGRAM` may say why\n", stderr);
    }
    const bool is_as_expected = !arguments_.expect.empty() && MeetsExpectation(all);
    TellOuterCommand(records, is_as_expected);
    if (!arguments_.expect.empty()) return is_as_expected ? 0 : 1;
    return StatusOf(all);
  }

  bool WasStoppedByKeyboard() const {
    return outcome_.interrupted_by == SIGINT && outcome_.signal == SIGINT;
  }

 private:
  std::vector<Record> WithRun(std::vector<Record> records) const {
    records.push_back(RecordOf(run_));
    return records;
  }

  report::MergedRun Merged(const std::vector<Record>& records) const {
    return report::Merge(run_.command, WithRun(records), {});
  }

  // If we are killed, the files say so, and an earlier run's result is gone.
  void WritePlaceholders() const {
    const std::vector<Record> records = {RecordOf(
        {.command = run_.command, .shortfalls = {"cudacheck was stopped before the end"}})};
    std::vector<OutputRequest> files = arguments_.outputs;
    std::erase_if(files, [](const OutputRequest& output) {
      return output.path == "-" || std::filesystem::is_other(output.path) ||
             output.path.starts_with("/dev/");
    });
    WriteOutputs(files, arguments_.points, {report::Merge(run_.command, records, {})},
                 options_.color);
    WriteRecords(arguments_.save, records);
  }

  Environment LibraryEnvironment() const {
    std::vector<Setting> settings = configuration_.settings;
    std::erase_if(settings,
                  [](const Setting& s) { return IsForCommand(s) || s.key == "verdict_json"; });
    settings.push_back({"verdict_json", LiteralPath(scratch_ / "run.jsonl")});
    if (arguments_.gdb) settings.push_back({"break_on_error", "1"});
    if (std::ranges::any_of(arguments_.outputs,
                            [](auto& o) { return o.format->write == report::WriteHtml; })) {
      settings.insert(settings.begin(), {"timeline", "1"});
    }
    Environment environment = {
        {"CUDACHECK_OPTIONS", JoinSettings(settings)},
        {"LD_PRELOAD", Appended("LD_PRELOAD", scratch_.Library("libcudacheck.so"))}};
    if (!HasDriver()) {
      const auto stand_in = scratch_.Library("cudacheck/driver/libcuda.so.1");
      environment["LD_LIBRARY_PATH"] = Appended("LD_LIBRARY_PATH", stand_in.parent_path());
    }
    return environment;
  }

  void Launch(const std::vector<std::string>& command) {
    WriteFile(scratch_ / "run.jsonl", "");
    const Job job{command, LibraryEnvironment(), std::chrono::seconds(options_.timeout)};
    outcome_ = RunTree(arguments_.gdb ? InDebugger(job, scratch_) : job);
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
    if (!run_.built) return {};
    absl::StatusOr<report::JsonLines> lines = report::ReadJsonLines(scratch_ / "run.jsonl");
    if (const absl::Status damage = lines.ok() ? lines->damage : lines.status(); !damage.ok()) {
      run_.shortfalls.push_back("the record of the run is damaged: " +
                                std::string(damage.message()));
    }
    return lines.ok() ? std::move(lines->records) : std::vector<Record>();
  }

  report::MergedRun Conclude(const std::vector<Record>& records) const {
    // Where each process has a file, we add one only to say what they could not.
    const absl::StatusOr<std::string> json = ExpandPath(options_.json);
    const bool is_per_process = options_.json.find("%p") != std::string::npos;
    report::MergedRun all = Merged(records);
    if (json.ok() && (!is_per_process || !all.totals.complete)) {
      try {
        WriteRecords(options_.json, WithRun({}), "a");
      } catch (const Refusal& refusal) {
        all.shortfalls.emplace_back(refusal.what());
        all.totals.complete = false;
      }
    }
    WriteRecords(arguments_.save, WithRun(records));
    return WriteOutputs(arguments_.outputs, arguments_.points, {all}, options_.color);
  }

  bool MeetsExpectation(const report::MergedRun& all) const {
    const bool found = std::ranges::any_of(all.findings, [&](const report::MergedFinding& finding) {
      return !finding.record.in_baseline && Matches(arguments_.expect, finding.record.check);
    });
    Say((found ? "found, as expected: " : "expected, but not found: ") + arguments_.expect);
    return found;
  }

  // Under `cudacheck ctest` or ctest -T memcheck, our own parent is waiting for the records too.
  void TellOuterCommand(std::vector<Record> records, bool is_as_expected) const {
    if (!is_as_expected)
      return WriteRecords(options_.verdict_json, WithRun(std::move(records)), "a");
    report::SummaryRecord summary = Merged(records).totals;
    summary.errors = summary.warnings = 0;
    summary.calls = std::max<uint64_t>(summary.calls, 1);
    summary.complete = true;
    WriteRecords(options_.verdict_json, {{report::NewProcessId(), summary}}, "a");
  }

  int StatusOf(const report::MergedRun& all) const {
    const bool is_own_status =
        !outcome_.timed_out && outcome_.start_failure.empty() && !arguments_.ignore_program_status;
    const int own_status = is_own_status ? outcome_.status : 0;
    if (own_status != 0 && all.verdict() == report::Verdict::kClean) {
      std::fprintf(stderr, "  the program itself failed, with status %d\n", own_status);
    }
    return ExitStatus(options_, own_status, all.totals.errors > 0, all.totals.complete);
  }

  const Arguments& arguments_;
  const Configuration configuration_;
  const Options& options_;
  const report::TextStyle style_ = report::TextStyle::For(options_.color, STDERR_FILENO);
  const Scratch scratch_;
  report::RunRecord run_;
  Outcome outcome_;
};

}  // namespace

int Run(const Arguments& arguments) {
  if (arguments.operands.empty()) {
    throw Refusal("name a program or a .cu file to check, as in: cudacheck ./app (see --help)");
  }
  if (!arguments.expect.empty()) OrRefuse(report::NamesACheck(arguments.expect));
  int status = 0;
  bool was_stopped = false;
  {
    CheckedRun run(arguments);
    status = run.Check();
    was_stopped = run.WasStoppedByKeyboard();
  }
  if (was_stopped) std::raise(SIGINT);  // so that a shell's loop stops too
  return status;
}

}  // namespace cudacheck::cli
