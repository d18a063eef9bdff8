#include "cli/arguments.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <array>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "base/text.h"
#include "cli/compile.h"
#include "cli/outputs.h"
#include "cli/refusal.h"
#include "cli/subcommands.h"

namespace cudacheck::cli {
namespace {

struct Usage {
  std::string_view name;
  Subcommand subcommand;
  std::string_view text;
  std::string_view options;  // the patterns of the keys that it has flags for
};

// The first applies where the command line names no subcommand.
constexpr auto kUsages = std::to_array<Usage>({
    {"", Run, R"(cudacheck finds CUDA memory misuse, with a GPU or without one.

  cudacheck [flags] ./app [args...]          check a program and its child processes
  cudacheck [flags] app.cu [more sources and nvcc flags] [-- args...]
                                             compile with line tables, then check
  cudacheck build -- make ...                run a build so that reports show source lines
  cudacheck report [flags] FILE.jsonl...     merge recorded runs, in any format
  cudacheck explain [CHECK]                  learn about a mistake, with examples
  cudacheck doctor [./app]                   see what can be checked here

The exit status is the program's own if it failed; else 1 after an error; else 125 if the run
is incomplete; else 0. Flags outrank CUDACHECK_OPTIONS, which outranks the nearest
cudacheck.conf. A switch is turned off as in --no-detect-leaks. compute-sanitizer's flags are
accepted too.)",
     "*"},
    {"build", Build, R"(cudacheck build [flags] -- COMMAND...

Runs a build with line tables and PTX added, and with architectures that nvcc rejects as too old
replaced. It edits no file. Afterwards it says which programs a stale build left without them.)",
     ""},
    {"report", Report, R"(cudacheck report [flags] FILE.jsonl|FOLDER...

Merges recorded runs. A format without a file name goes to stdout; the default is --text.
The exit status is that of the verdict: 0, 1 after an error, or 125 if anything is incomplete.)",
     "baseline,suppressions,require_launch,strict,exitcode,color"},
    {"explain", Explain, R"(cudacheck explain [CHECK]

Teaches a mistake with a wrong and a right example. Without a name, lists the checks.)",
     ""},
    {"doctor", Doctor, R"(cudacheck doctor [flags] [./app]

Says what is on this machine and in that program, and what would go unchecked.)",
     "device"},
});

// The flags that CI scripts pass to compute-sanitizer.
struct SanitizerFlag {
  std::string_view name;
  std::string_view values;    // comma-separated; * is any
  std::string_view honoured;  // those of them that have their effect
  std::string_view why_no_effect;
};

constexpr auto kSanitizerFlags = std::to_array<SanitizerFlag>({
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

// Prints a note if the flag has no effect.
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

const Usage& TakeSubcommand(std::vector<std::string>& words) {
  const auto usage = std::ranges::find(kUsages, words.front(), &Usage::name);
  if (usage == kUsages.end()) return kUsages.front();
  words.erase(words.begin());
  return *usage;
}

// A format without a file name goes to stdout. In `cudacheck report --roster a.jsonl b.jsonl`,
// a.jsonl is an input, and must not be written over.
void SendBareFormatsToStdout(std::vector<std::string>& words) {
  for (size_t i = 0; i < words.size(); ++i) {
    const bool is_format = std::ranges::any_of(
        report::Formats(),
        [&](const report::Format& format) { return words[i] == "--" + std::string(format.name); });
    if (is_format &&
        (i + 1 == words.size() || words[i + 1].starts_with("--") || LooksLikeInput(words[i + 1]))) {
      words[i] += "=-";
    }
  }
}

std::string FlagNameOf(const Option& option) {
  return absl::StrReplaceAll(std::string(option.key), {{"_", "-"}});
}

class FlagParser {
 public:
  explicit FlagParser(const Usage& usage) : arguments_{.subcommand = usage.subcommand} {
    const bool is_run = usage.subcommand == Run;
    app_.description(std::string(usage.text));
    app_.allow_extras();
    app_.prefix_command(is_run || usage.subcommand == Build);
    app_.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
    app_.set_version_flag("--version", "cudacheck " CUDACHECK_VERSION, "Print the version");

    if (is_run) AddRunFlags();
    if (is_run || usage.subcommand == Build) {
      app_.add_option("--save", arguments_.save, "Record the outcome in a fresh JSON Lines file")
          ->type_name("FILE");
    }
    if (!usage.options.empty()) AddOptionFlags(usage.options);
    if (is_run || usage.subcommand == Report) AddFormatFlags();
  }

  std::optional<CommandLine> Parse(std::vector<std::string> words) {
    // What follows the first -- belongs to the program. CLI11 takes its words in reverse.
    const auto dashes = std::ranges::find(words, "--");
    std::vector<std::string> reversed(std::make_reverse_iterator(dashes), words.rend());
    try {
      app_.parse(reversed);
    } catch (const CLI::CallForHelp&) {
      std::string help = app_.help();
      const size_t usage = help.find("Usage:");  // CLI11's line; the description has better ones
      std::fputs(help.erase(usage, help.find('\n', usage) + 1 - usage).c_str(), stdout);
      return std::nullopt;
    } catch (const CLI::CallForVersion& version) {
      std::puts(version.what());
      return std::nullopt;
    } catch (const CLI::ParseError& error) {
      throw Refusal(Printable(error.what()));
    }
    std::vector<std::string>& operands = arguments_.operands = app_.remaining();
    for (const std::string& operand : operands) {
      if (operand.starts_with('-')) RefuseFlag(operand);
      if (app_.get_prefix_command()) break;
    }
    if (arguments_.subcommand == Run && !operands.empty()) {
      const auto first = dashes - std::ssize(operands);
      if (first != words.begin() && (operands.size() > 1 || dashes != words.end()))
        RefuseValueOfSwitch(first[-1], operands.front());
      if (IsSource(operands.front())) RefuseOwnFlagsAmong(operands);
    }
    const bool keeps_dashes = app_.get_prefix_command() && !operands.empty();
    if (dashes != words.end())
      operands.insert(operands.end(), dashes + (keeps_dashes ? 0 : 1), words.end());
    return arguments_;
  }

 private:
  template <typename Action>
  CLI::Option* AddValue(const std::string& names, std::string_view help, Action action) {
    return app_.add_option(names)->description(std::string(help))->each(action);
  }

  void AddRunFlags() {
    app_.add_flag("--gdb", arguments_.gdb, "Stop in gdb at the first error");
    app_.add_option("--expect", arguments_.expect, "Succeed only if this check has a finding")
        ->type_name("CHECK");
    for (const SanitizerFlag& flag : kSanitizerFlags) {
      AddValue("--" + std::string(flag.name), "", [this, &flag](const std::string& value) {
        ApplySanitizerFlag(flag, value, arguments_);
      })->group("");
    }
  }

  void AddOptionFlags(std::string_view keys) {
    app_.add_option("--config", arguments_.config, "Take options from this file")
        ->type_name("FILE");
    app_.add_flag("--no-config", arguments_.no_config, "Do not look for cudacheck.conf");
    for (const Option& option : AllOptions()) {
      if (option.scope == OptionScope::kInternal || option.key == "help" ||
          !MatchesAny(keys, option.key)) {
        continue;
      }
      const std::string name = FlagNameOf(option);
      const auto set = [this, &option](const std::string& value) {
        arguments_.settings.push_back({std::string(option.key), value});
      };
      if (option.IsSwitch()) {
        app_.add_flag("--" + name)->description(option.HelpWithDefault())->each(set);
        app_.add_flag_callback("--no-" + name, [set] { set("0"); })->group("");
      } else {
        AddValue("--" + name, option.HelpWithDefault(), set)->type_name(std::string(option.values));
      }
    }
  }

  void AddFormatFlags() {
    for (const report::Format& format : report::Formats()) {
      AddValue("--" + std::string(format.name), format.help,
               [this, &format](const std::string& path) {
                 arguments_.outputs.push_back({&format, path});
               })
          ->type_name("FILE")
          ->group("Formats");
    }
    AddValue("--points", "Points for avoiding these errors, as in leak=2 or '*=5'; repeatable",
             [this](const std::string& rule) {
               arguments_.points.push_back(OrRefuse(report::ParsePointsRule(rule)));
             })
        ->type_name("CHECKS=N")
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
        ->group("Formats");
  }

  // Refuses `cudacheck --advice 1 ./app`, where the 1 would be taken for the program.
  static void RefuseValueOfSwitch(const std::string& flag, const std::string& value) {
    for (const Option& option : AllOptions()) {
      Options scratch;
      const std::string name = FlagNameOf(option);
      if (option.IsSwitch() && flag == "--" + name &&
          Apply({std::string(option.key), value}, scratch).ok()) {
        throw Refusal(flag + " is a switch, and takes no value after it; write " + flag +
                      " or --no-" + name);
      }
    }
  }

  void RefuseOwnFlagsAmong(const std::vector<std::string>& words_for_nvcc) const {
    for (std::string_view word : words_for_nvcc) {
      const std::string flag(TakeUntil(word, '='));
      if (flag.starts_with("--") && app_.get_option_no_throw(flag) != nullptr) {
        throw Refusal("put " + flag + " before the source file; what follows it goes to nvcc");
      }
    }
  }

  [[noreturn]] void RefuseFlag(std::string_view flag) {
    std::vector<std::string_view> names;
    for (const CLI::Option* option : app_.get_options()) {
      names.insert(names.end(), option->get_lnames().begin(), option->get_lnames().end());
    }
    flag = TakeUntil(flag, '=');
    const std::string_view name = flag.substr(std::min(flag.find_first_not_of('-'), flag.size()));
    throw Refusal("unknown flag " + Printable(flag) + "; did you mean --" +
                  std::string(Nearest(name, names)) + "?");
  }

  CLI::App app_;
  CommandLine arguments_;
};

}  // namespace

std::optional<CommandLine> ParseArguments(std::vector<std::string> words) {
  if (words.empty()) words = {"--"};
  if (words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  const Usage& usage = TakeSubcommand(words);
  if (usage.subcommand == Report) SendBareFormatsToStdout(words);
  return FlagParser(usage).Parse(std::move(words));
}

}  // namespace cudacheck::cli
