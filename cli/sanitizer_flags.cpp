#include "cli/sanitizer_flags.h"

#include <array>

#include "absl/strings/str_format.h"
#include "base/text.h"
#include "cli/refusal.h"

namespace cudacheck::cli {
namespace {

using Value = const std::string&;

bool Set(Arguments& arguments, const char* key, Value value) {
  arguments.settings.push_back({key, value});
  return true;
}

bool IsYes(Value value, Arguments& /*arguments*/) { return value == "yes"; }

// ctest -T memcheck always passes "full". It is our default, and must not outrank a config file.
bool SetLeakCheck(Value value, Arguments& arguments) {
  std::erase(arguments.settings, Setting{"detect_leaks", "0"});
  return value == "full" || Set(arguments, "detect_leaks", "0");
}

constexpr auto kFlags = std::to_array<SanitizerFlag>({
    {"tool", "memcheck,racecheck,initcheck,synccheck",
     [](Value value, Arguments&) { return value == "memcheck"; },
     "every check that the device has runs at once"},
    {"leak-check", "full,no", SetLeakCheck},
    {"error-exitcode", "*", [](Value value, Arguments& to) { return Set(to, "exitcode", value); }},
    {"print-limit", "*", [](Value value, Arguments& to) { return Set(to, "max_reports", value); }},
    {"require-cuda-init", "yes,no",
     [](Value value, Arguments& to) {
       to.cuda_is_optional = value == "no";
       return true;
     }},
    {"check-exit-code", "yes,no",
     [](Value value, Arguments& to) {
       to.ignore_program_status = value == "no";
       return true;
     }},
    {"target-processes", "all,application-only",
     [](Value value, Arguments&) { return value == "all"; },
     "child processes are checked unless --programs leaves them out"},
    {"check-device-heap", "yes,no", IsYes, "the device heap is checked wherever it can be"},
    {"demangle", "full,simple,no", [](Value value, Arguments&) { return value == "full"; },
     "names are always demangled"},
    {"padding", "*", nullptr, "allocations are always padded"},
    {"launch-timeout", "*", nullptr, "there is nothing to attach to; --timeout limits the run"},
    {"track-stream-ordered-races", "*", nullptr, "stream-ordered memory is checked like any other"},
    {"report-api-errors", "*", nullptr, "suppress api-error to hide failing calls"},
    {"racecheck-report", "*", nullptr, "each race is reported once"},
    {"show-backtrace", "*", nullptr, "stacks are always shown"},
    {"destroy-on-device-error", "*", nullptr, "see --halt-on-error"},
});

}  // namespace

std::span<const SanitizerFlag> SanitizerFlags() { return kFlags; }

void ApplySanitizerFlag(const SanitizerFlag& flag, const std::string& value, Arguments& arguments) {
  if (!MatchesAny(flag.values, value)) {
    throw Refusal(absl::StrFormat("bad value '%s' for --%s: it takes one of %s", Printable(value),
                                  flag.name, flag.values));
  }
  if (flag.apply != nullptr && flag.apply(value, arguments)) return;
  Say(absl::StrFormat("--%s %s has no effect: %s", flag.name, Printable(value),
                      flag.why_no_effect));
}

}  // namespace cudacheck::cli
