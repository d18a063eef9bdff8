#include "cli/sanitizer_flags.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "base/text.h"
#include "cli/refusal.h"
#include "cli/subcommands.h"
#include "report/files.h"

namespace cudacheck::cli {
namespace {

using Value = const std::string&;

constexpr std::string_view kYesNo = "yes,no", kAny = "*", kSwitchValues;
constexpr std::string_view kAllChecks = "every check that the device has runs at once",
                           kNoAttach = "there is nothing to attach to",
                           kOwnReports = "reports have one form; see cudacheck --help",
                           kNoSuchCheck = "cudacheck has no such check",
                           kNoCoreDump = "no core is dumped; --gdb stops at the first error",
                           kNoLimit = "there is no such limit",
                           kEveryLaunch = "every launch is checked; see --kernels",
                           kSuppress = "a suppression file can hide a check";

// Adds to the comma-separated list that earlier flags have given the option.
void AddPattern(const std::string& key, const std::string& pattern, CommandLine& arguments) {
  const auto known = std::ranges::find(arguments.settings, key, &Setting::key);
  if (known == arguments.settings.end()) return arguments.settings.push_back({key, pattern});
  known->value += "," + pattern;
}

// The pattern of a regular expression that has only plain text, .*, ^ and $. Else it is empty.
std::string PatternOfRegex(std::string_view regex) {
  const bool starts = regex.starts_with('^'), ends = regex.ends_with('$');
  const std::string inner(regex.substr(starts ? 1 : 0, regex.size() - starts - ends));
  if (absl::StrReplaceAll(inner, {{".*", ""}}).find_first_of("\\^$.|?*+()[]{},") != inner.npos)
    return "";
  return (starts ? "" : "*") + absl::StrReplaceAll(inner, {{".*", "*"}}) + (ends ? "" : "*");
}

// A filter that cannot be expressed must check more, never less.
void AddRegex(const std::string& key, std::string_view regex, CommandLine& arguments) {
  const std::string pattern = PatternOfRegex(regex);
  if (!pattern.empty()) return AddPattern(key, pattern, arguments);
  arguments.notes.push_back("the filter '" + Printable(regex) +
                            "' has no effect: only text, .*, ^ and $ are understood");
  if (!key.starts_with("skip_")) AddPattern(key, "*", arguments);
}

void AddKernelFilter(const std::string& key, std::string_view filter, CommandLine& arguments) {
  while (!filter.empty()) {
    const std::string kind(TakeUntil(filter, '='));
    if (kind == "regex") return AddRegex(key, filter, arguments);
    const std::string name(TakeUntil(filter, ','));
    if (!MatchesAny("kne,kernel_name,kns,kernel_substring", kind) || name.empty())
      throw Refusal("a filter of kernels is kne=NAME, kns=PART or regex=EXPRESSION");
    AddPattern(key, MatchesAny("kne,kernel_name", kind) ? name : "*" + name + "*", arguments);
  }
}

void ChooseKernels(Value value, CommandLine& arguments) {
  AddKernelFilter("kernels", value, arguments);
}
void SkipKernels(Value value, CommandLine& arguments) {
  AddKernelFilter("skip_kernels", value, arguments);
}

void ChoosePrograms(Value value, CommandLine& arguments) {
  for (std::string_view rest = value; !rest.empty();) {
    std::string_view name = TakeUntil(rest, ',');
    if (name.starts_with("regex:")) {
      TakeUntil(name, ':');
      AddRegex("programs", name, arguments);
    } else {
      AddPattern("programs", std::string(name), arguments);
    }
  }
}

// ctest -T memcheck always passes "full", which must not outrank a config file. So it only undoes
// an earlier flag.
void CheckLeaks(Value value, CommandLine& arguments) {
  std::erase(arguments.settings, Setting{"detect_leaks", "0"});
  if (value == "no") arguments.settings.push_back({"detect_leaks", "0"});
}

void BlockLaunches(Value value, CommandLine& arguments) {
  arguments.blocks_launches = value == "yes" || value == "1";
}

void Preload(Value value, CommandLine& arguments) {
  for (std::string_view rest = value; !rest.empty();)
    arguments.preloads.emplace_back(TakeUntil(rest, ','));
}

constexpr auto kSanitizerFlags = std::to_array<SanitizerFlag>({
    {"leak-check", "full,no", kAny, "", CheckLeaks},
    {"error-exitcode", kAny, kAny, "",
     [](Value value, CommandLine& line) {
       line.settings.push_back({"exitcode", value});
     }},
    {"print-limit", kAny, kAny, "",
     [](Value value, CommandLine& line) {
       line.settings.push_back({"max_reports", value});
     }},
    {"racecheck-num-workers", kAny, kAny, "",
     [](Value value, CommandLine& line) {
       line.settings.push_back({"cpu_threads", value});
     }},
    {"track-unused-memory", kSwitchValues, kAny, "",
     [](Value value, CommandLine& line) {
       line.settings.push_back({"advice", value});
     }},
    {"require-cuda-init", kYesNo, kAny, "",
     [](Value value, CommandLine& line) { line.cuda_is_optional = value == "no"; }},
    {"check-exit-code", kYesNo, kAny, "",
     [](Value value, CommandLine& line) { line.ignore_program_status = value == "no"; }},
    {"read", kAny, kAny, "", [](Value value, CommandLine& line) { line.records_to_read = value; }},
    {"force-blocking-launches", kSwitchValues, kAny, "", BlockLaunches},
    {"force-synchronization-limit", kAny, "0,1", kNoLimit, BlockLaunches},
    {"kernel-name", kAny, kAny, "", ChooseKernels},
    {"kernel-regex", kAny, kAny, "", ChooseKernels},
    {"kernel-name-exclude", kAny, kAny, "", SkipKernels},
    {"kernel-regex-exclude", kAny, kAny, "", SkipKernels},
    {"target-processes-filter", kAny, kAny, "", ChoosePrograms},
    {"preload-library", kAny, kAny, "", Preload},

    {"tool", "memcheck,racecheck,initcheck,synccheck", "memcheck", kAllChecks},
    {"initcheck-address-space", "global,shared,all", "all", kAllChecks},
    {"check-api-memory-access", kYesNo, "yes", kAllChecks},
    {"check-bulk-copy", kYesNo, "yes", kAllChecks},
    {"check-device-heap", kYesNo, "yes", kAllChecks},
    {"racecheck-memcpy-async", kYesNo, "yes", kAllChecks},
    {"racecheck-detect-level", "info,warn,error", "warn", kAllChecks},
    {"track-stream-ordered-races", kAny, "all", kAllChecks},
    {"target-processes", "all,application-only", "all",
     "child processes are checked unless --programs leaves them out"},
    {"report-api-errors", kAny, "explicit", kSuppress},
    {"report-device-side-allocation-failure", kYesNo, "no", kNoSuchCheck},
    {"ignore-getprocaddress-notfound", kSwitchValues, kAny},
    {"padding", kAny, "", "allocations are always padded"},
    {"destroy-on-device-error", kAny, "", "see --halt-on-error"},
    {"missing-barrier-init-is-fatal", kYesNo, "", "see --halt-on-error"},
    {"racecheck-continue-on-deadlock", kYesNo, "", "see --halt-on-error"},
    {"racecheck-deadlock-timeout", kAny, "0", "the CPU device finds deadlocks without a timer"},
    {"launch-count", kAny, "0", kEveryLaunch, nullptr, "-c"},
    {"launch-skip", kAny, "0", kEveryLaunch, nullptr, "-s"},
    {"num-cuda-barriers", kAny, "0", kNoLimit},
    {"unused-memory-threshold", kAny, "", "only wholly unused allocations are named"},
    {"unused-shared-memory-report-limit", kAny, "", kNoSuchCheck},
    {"check-cache-control", kSwitchValues, "no", kNoSuchCheck},
    {"check-optix", kSwitchValues, "no", kNoSuchCheck},
    {"check-optix-leaks", kSwitchValues, "no", kNoSuchCheck},
    {"check-warpgroup-mma", kYesNo, "no", kNoSuchCheck},
    {"check-tensor-ops", kYesNo, "no", kNoSuchCheck},
    {"detect-missing-module-unload", kSwitchValues, "no", kNoSuchCheck},
    {"nvtx", kYesNo, "no", "mark a pool with <cudacheck/pool.h> instead"},
    {"generate-coredump", kSwitchValues, "no", kNoCoreDump},
    {"coredump-behavior", kAny, "", kNoCoreDump},
    {"coredump-name", kAny, "", kNoCoreDump},

    {"print-level", "info,warn,error,fatal", "warn",
     "warnings are always shown, and leave the status alone"},
    {"demangle", "full,simple,no", "full", kOwnReports},
    {"backtrace-short", kYesNo, "yes", kOwnReports},
    {"show-backtrace", kAny, "yes", kOwnReports},
    {"num-callers-host", kAny, "", "--json and --html have every caller"},
    {"num-callers-device", kAny, "", "--json and --html have every caller"},
    {"strip-paths", kYesNo, "", kOwnReports},
    {"language", "c,fortran", "c", kOwnReports},
    {"prefix", kAny, "", kOwnReports},
    {"racecheck-report", kAny, "analysis", "each race is reported once"},
    {"racecheck-trace-sync", kYesNo, "no", kOwnReports},
    {"print-session-details", kSwitchValues, "no", "see cudacheck doctor"},
    {"save-session-details", kSwitchValues, "no", "see cudacheck doctor"},
    {"xml", kSwitchValues, "no", "--save writes JSON Lines, and --junit XML"},

    {"mode", "launch-and-attach,launch,attach", "launch-and-attach", kNoAttach},
    {"launch-timeout", kAny, "", "there is nothing to attach to; --timeout limits the run"},
    {"kill", kSwitchValues, "no", kNoAttach},
    {"port", kAny, "", kNoAttach},
    {"max-connections", kAny, "", kNoAttach},
    {"injection-path", kAny, "", kNoAttach},
    {"injection-path32", kAny, "", kNoAttach},
    {"support-32bit", kSwitchValues, "no", "only 64-bit programs are checked"},
});

// compute-sanitizer takes a variable that is not set for empty.
std::string WithoutUnsetVariables(std::string path) {
  for (size_t at = 0; (at = path.find('%', at)) != path.npos;) {
    const size_t size = path.find('}', at) + 1 - at;
    const bool is_unset = path.substr(at).starts_with("%q{") &&
                          absl::IsNotFound(ExpandPath(path.substr(at, size)).status());
    is_unset ? void(path.erase(at, size)) : void(at += 2);
  }
  return path;
}

// A pipe is left unread, since the library needs its text.
bool IsXmlFile(const Setting& setting) {
  std::error_code ignored;
  return setting.key == "suppressions" &&
         std::filesystem::is_regular_file(setting.value, ignored) &&
         Trim(report::ReadSource(setting.value)).starts_with('<');
}

}  // namespace

std::span<const SanitizerFlag> SanitizerFlags() { return kSanitizerFlags; }

void ApplySanitizerFlag(const SanitizerFlag& flag, std::string value, CommandLine& arguments) {
  if (flag.IsSwitch()) value = MatchesAny("no,false,0", value) ? "no" : "yes";
  if (!flag.IsSwitch() && !MatchesAny(flag.values, value)) {
    throw Refusal(absl::StrFormat("bad value '%s' for --%s: it takes one of %s", Printable(value),
                                  flag.name, flag.values));
  }
  if (flag.honoured.empty() || !MatchesAny(flag.honoured, value)) {
    arguments.notes.push_back(absl::StrFormat("--%s%s has no effect: %s", flag.name,
                                              flag.IsSwitch() ? "" : " " + Printable(value),
                                              flag.why_no_effect));
  } else if (flag.apply != nullptr) {
    flag.apply(value, arguments);
  }
}

void SettleSanitizerFlags(CommandLine& arguments) {
  if (std::erase_if(arguments.settings, IsXmlFile) > 0) {
    arguments.notes.emplace_back(
        "compute-sanitizer's suppressions have no effect: --print-suppressions writes cudacheck's");
  }
  const bool is_quiet = std::ranges::any_of(arguments.settings, [](const Setting& setting) {
    Options options;
    return Apply(setting, options).ok() && options.quiet;
  });
  for (const std::string& note : arguments.notes) {
    if (!is_quiet) Say(note);
  }
  for (OutputRequest& output : arguments.outputs) {
    if (output.format->write != report::WriteSanitizerLog) continue;
    output.path = WithoutUnsetVariables(output.path);
    // A test may fail on the word "errors" in its output, and the log has the verdict.
    arguments.settings.insert(arguments.settings.begin(), {"quiet", "1"});
  }
  if (arguments.records_to_read.empty()) return;
  arguments.subcommand = Report;
  arguments.operands = {arguments.records_to_read};
}

}  // namespace cudacheck::cli
