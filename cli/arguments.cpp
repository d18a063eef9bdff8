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
#include "cli/sanitizer_flags.h"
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
  cudacheck [flags] script.py [args...]      check a Python program
  cudacheck [flags] ctest [args...]          check a test suite, and name the tests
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
     "baseline,suppressions,require_launch,require_success,strict,exitcode,color"},
    {"explain", Explain, R"(cudacheck explain [CHECK]

Teaches a mistake with a wrong and a right example. Without a name, lists the checks.)",
     ""},
    {"doctor", Doctor, R"(cudacheck doctor [flags] [./app]

Says what is on this machine and in that program, and what would go unchecked.)",
     "device"},
});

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
    app_.set_version_flag("-v,--version", "cudacheck " CUDACHECK_VERSION, "Print the version");

    if (is_run) AddRunFlags();
    if (is_run || usage.subcommand == Build) {
      app_.add_option("--save", arguments_.save, "Record the outcome in a fresh JSON Lines file")
          ->type_name("FILE");
    }
    if (!usage.options.empty()) AddOptionFlags(usage.options);
    if (is_run || usage.subcommand == Report) AddFormatFlags();
    if (usage.subcommand == Report) {
      app_.add_option("--class-list", arguments_.class_list, "Also list who has no run")
          ->type_name("FILE")
          ->group("Formats");
    }
  }

  std::optional<CommandLine> Parse(std::vector<std::string> words) {
    if (arguments_.subcommand == Run) JoinValuesOfSwitches(words);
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
    if (arguments_.subcommand == Run) SettleSanitizerFlags(arguments_);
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
    for (const SanitizerFlag& flag : SanitizerFlags()) {
      const auto apply = [this, &flag](const std::string& value) {
        ApplySanitizerFlag(flag, value, arguments_);
      };
      const std::string names =
          std::string(flag.letter) + (flag.letter.empty() ? "--" : ",--") + std::string(flag.name);
      (flag.IsSwitch() ? app_.add_flag(names)->each(apply) : AddValue(names, "", apply))
          ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
          ->group("");
    }
  }

  // Some of compute-sanitizer's switches took a yes or a no in its earlier versions.
  void JoinValuesOfSwitches(std::vector<std::string>& words) const {
    for (size_t i = 0; i + 1 < words.size() && words[i].starts_with('-') && words[i] != "--"; ++i) {
      const CLI::Option* option = app_.get_option_no_throw(words[i]);
      const bool is_switch = std::ranges::any_of(SanitizerFlags(), [&](const SanitizerFlag& flag) {
        return flag.IsSwitch() && words[i] == "--" + std::string(flag.name);
      });
      if (is_switch && MatchesAny("yes,no", words[i + 1])) {
        words[i] += "=" + words[i + 1];
        words.erase(words.begin() + i + 1);
      } else if (option != nullptr && option->get_items_expected_min() > 0) {
        ++i;
      }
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
        app_.add_flag((name == "quiet" ? "-q,--" : "--") + name)
            ->description(option.HelpWithDefault())
            ->each(set);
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
