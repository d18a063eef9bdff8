#include "cli/sanitizer_flags.h"

#include <array>

#include "absl/strings/str_format.h"
#include "base/text.h"
#include "cli/refusal.h"

namespace cudacheck::cli {
namespace {

constexpr auto kFlags = std::to_array<SanitizerFlag>({
    {"leak-check", "full,no", "*"},
    {"error-exitcode", "*", "*"},
    {"print-limit", "*", "*"},
    {"require-cuda-init", "yes,no", "*"},
    {"check-exit-code", "yes,no", "*"},
    {"tool", "memcheck,racecheck,initcheck,synccheck", "memcheck",
     "every check that the device has runs at once"},
    {"target-processes", "all,application-only", "all",
     "child processes are checked unless --programs leaves them out"},
    {"check-device-heap", "yes,no", "yes", "the device heap is checked wherever it can be"},
    {"demangle", "full,simple,no", "full", "names are always demangled"},
    {"padding", "*", "", "allocations are always padded"},
    {"launch-timeout", "*", "", "there is nothing to attach to; --timeout limits the run"},
    {"track-stream-ordered-races", "*", "", "stream-ordered memory is checked like any other"},
    {"report-api-errors", "*", "", "suppress api-error to hide failing calls"},
    {"racecheck-report", "*", "", "each race is reported once"},
    {"show-backtrace", "*", "", "stacks are always shown"},
    {"destroy-on-device-error", "*", "", "see --halt-on-error"},
});

}  // namespace

std::span<const SanitizerFlag> SanitizerFlags() { return kFlags; }

void ApplySanitizerFlag(const SanitizerFlag& flag, const std::string& value,
                        CommandLine& arguments) {
  if (!MatchesAny(flag.values, value)) {
    throw Refusal(absl::StrFormat("bad value '%s' for --%s: it takes one of %s", Printable(value),
                                  flag.name, flag.values));
  }
  if (!MatchesAny(flag.honoured, value)) {
    Say(absl::StrFormat("--%s %s has no effect: %s", flag.name, Printable(value),
                        flag.why_no_effect));
  }
  if (flag.name == "error-exitcode") arguments.settings.push_back({"exitcode", value});
  if (flag.name == "print-limit") arguments.settings.push_back({"max_reports", value});
  if (flag.name == "require-cuda-init") arguments.cuda_is_optional = value == "no";
  if (flag.name == "check-exit-code") arguments.ignore_program_status = value == "no";
  if (flag.name == "leak-check") {
    // ctest -T memcheck always passes "full", which must not outrank a config file. So it only
    // undoes an earlier flag.
    std::erase(arguments.settings, Setting{"detect_leaks", "0"});
    if (value == "no") arguments.settings.push_back({"detect_leaks", "0"});
  }
}

}  // namespace cudacheck::cli
