#include "options/options.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <span>
#include <variant>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/text.h"
#include "options/path_template.h"

namespace cudacheck {
namespace {

using Names = std::span<const std::string_view>;

struct Switch {
  bool Options::*member;
};
template <typename T>
struct Number {
  T Options::*member;
  uint64_t most;
};
template <typename T>
struct Choice {
  T Options::*member;
  Names names;  // indexed by T
};
struct Path {
  std::string Options::*member;
};
struct Patterns {
  std::string Options::*member;
};

struct Row {
  std::string_view key;
  std::variant<Switch, Number<int>, Number<uint64_t>, Choice<DeviceChoice>, Choice<ColorChoice>,
               Path, Patterns>
      field;
  std::string_view help;
  OptionScope scope = OptionScope::kEverywhere;
};

constexpr auto kDevices = std::to_array<std::string_view>({"auto", "gpu", "cpu"});
constexpr auto kColors = std::to_array<std::string_view>({"auto", "always", "never"});
// In pairs of off and on.
constexpr auto kSwitchWords =
    std::to_array<std::string_view>({"0", "1", "false", "true", "no", "yes", "off", "on"});

constexpr auto kRows = std::to_array<Row>({
    {"device", Choice<DeviceChoice>{&Options::device, kDevices},
     "Where the program runs; auto takes the GPU if there is one"},
    {"json", Path{&Options::json}, "Append the findings to this file as JSON Lines"},
    {"log_path", Path{&Options::log_path}, "Append the text to this file instead of stderr"},
    {"exitcode", Number<int>{&Options::exitcode, 255}, "The exit status after an error"},
    {"halt_on_error", Switch{&Options::halt_on_error}, "End the program at the first error"},
    {"detect_leaks", Switch{&Options::detect_leaks}, "Report memory that is never freed"},
    {"detect_races", Switch{&Options::detect_races}, "Look for data races (CPU device)"},
    {"detect_uninitialized", Switch{&Options::detect_uninitialized},
     "Look for uses of unwritten memory"},
    {"pedantic", Switch{&Options::pedantic},
     "Also warn of what is legal but suspect in kernels (CPU device)"},
    {"advice", Switch{&Options::advice}, "Also point out wasteful copies and allocations"},
    {"suppressions", Path{&Options::suppressions}, "Hide the findings that this file matches"},
    {"print_suppressions", Switch{&Options::print_suppressions},
     "Print a ready suppression with each finding"},
    {"baseline", Path{&Options::baseline},
     "List, but do not count, the findings that this JSON Lines file has too"},
    {"color", Choice<ColorChoice>{&Options::color, kColors}, "Colour the text"},
    {"max_reports", Number<uint64_t>{&Options::max_reports, UINT32_MAX},
     "Print at most this many findings of each severity; 0 is all"},
    {"timeline", Switch{&Options::timeline},
     "Add allocations, copies and launches to the JSON Lines"},
    {"programs", Patterns{&Options::programs}, "Check only the programs with these names"},
    {"skip_programs", Patterns{&Options::skip_programs}, "Leave these programs unchecked"},
    {"quarantine_mb", Number<uint64_t>{&Options::quarantine_mb, 1 << 20},
     "Hold back this much freed memory, to catch its later use"},
    {"instruction_budget", Number<uint64_t>{&Options::instruction_budget, UINT64_MAX},
     "End a kernel after this many instructions of one warp; 0 is no limit (CPU device)"},
    {"cpu_threads", Number<uint64_t>{&Options::cpu_threads, 1024},
     "Run kernels on this many cores; 0 is all (CPU device)"},
    {"instrument", Switch{&Options::instrument}, "Check the accesses inside kernels (GPU)"},
    {"kernels", Patterns{&Options::kernels}, "Check inside these kernels only (GPU)"},
    {"skip_kernels", Patterns{&Options::skip_kernels}, "Do not check inside these kernels (GPU)"},
    {"timeout", Number<uint64_t>{&Options::timeout, 1 << 30},
     "End the run after this many seconds; 0 is no limit", OptionScope::kCommand},
    {"require_launch", Switch{&Options::require_launch},
     "Call a run incomplete unless it launches a kernel", OptionScope::kCommand},
    {"help", Switch{&Options::help}, "List the options"},
    {"verdict_json", Path{&Options::verdict_json}, "The command's copy of the JSON Lines",
     OptionScope::kInternal},
    {"break_on_error", Switch{&Options::break_on_error}, "Stop in gdb at each error",
     OptionScope::kInternal},
});

absl::StatusOr<size_t> IndexAmong(Names names, const std::string& value, const std::string& valid) {
  const std::string word = absl::AsciiStrToLower(value);
  const auto found = std::ranges::find(names, word);
  if (found != names.end()) return found - names.begin();
  return absl::InvalidArgumentError(
      absl::StrFormat("it takes %s; did you mean '%s'?", valid, Nearest(word, names)));
}

std::string Alternatives(Names names) {
  return absl::StrJoin(std::vector<std::string>(names.begin(), names.end()), "|");
}

absl::Status Set(Switch field, const std::string& value, Options& options) {
  const absl::StatusOr<size_t> index = IndexAmong(kSwitchWords, value, "0 or 1");
  if (index.ok()) options.*field.member = *index % 2 == 1;
  return index.status();
}

template <typename T>
absl::Status Set(Number<T> field, const std::string& value, Options& options) {
  uint64_t number = 0;
  const char* end = value.data() + value.size();
  const auto [stop, error] = std::from_chars(value.data(), end, number);
  if (error != std::errc() || stop != end || number > field.most) {
    return absl::InvalidArgumentError(
        absl::StrFormat("it takes a whole number from 0 to %d, in plain digits", field.most));
  }
  options.*field.member = static_cast<T>(number);
  return absl::OkStatus();
}

template <typename T>
absl::Status Set(Choice<T> field, std::string value, Options& options) {
  if constexpr (std::is_same_v<T, ColorChoice>) {
    const absl::StatusOr<size_t> as_switch = IndexAmong(kSwitchWords, value, "");
    if (as_switch.ok()) value = *as_switch % 2 == 1 ? "always" : "never";
  }
  const absl::StatusOr<size_t> index = IndexAmong(field.names, value, Alternatives(field.names));
  if (index.ok()) options.*field.member = static_cast<T>(*index);
  return index.status();
}

absl::Status Set(Path field, const std::string& value, Options& options) {
  options.*field.member = value;
  return CheckPathTemplate(value);
}

absl::Status Set(Patterns field, const std::string& value, Options& options) {
  options.*field.member = value;
  return absl::OkStatus();
}

OptionDescription Describe(Switch field) {
  return {
      .value_name = "0|1", .default_value = Options().*field.member ? "1" : "0", .is_switch = true};
}
template <typename T>
OptionDescription Describe(Number<T> field) {
  return {.value_name = "N", .default_value = std::to_string(Options().*field.member)};
}
template <typename T>
OptionDescription Describe(Choice<T> field) {
  return {.value_name = Alternatives(field.names),
          .default_value = std::string(field.names[static_cast<size_t>(Options().*field.member)])};
}
OptionDescription Describe(Path /*field*/) { return {.value_name = "PATH", .is_path = true}; }
OptionDescription Describe(Patterns /*field*/) { return {.value_name = "PATTERNS"}; }

// Takes a value, and the colon after it, off the front of `text`.
absl::StatusOr<std::string> TakeValue(std::string_view& text) {
  if (!text.starts_with('"') && !text.starts_with('\'')) {
    return std::string(Trim(TakeUntil(text, ':')));
  }
  const char quote = text.front();
  std::string value;
  for (;; value += quote) {
    text.remove_prefix(1);
    if (text.find(quote) == text.npos) return absl::InvalidArgumentError("a quote is not closed");
    value += TakeUntil(text, quote);
    if (!text.starts_with(quote)) break;
  }
  if (!Trim(TakeUntil(text, ':')).empty()) {
    return absl::InvalidArgumentError("a colon must follow the closing quote");
  }
  return value;
}

// A relative path fits at any depth: the process may be in another folder than the user was.
bool NamesProgram(std::string_view pattern, std::string_view path) {
  if (Matches(pattern, path) || Matches(pattern, BaseName(path))) return true;
  if (pattern.find('/') == pattern.npos) return false;
  while (pattern.starts_with("./") || pattern.starts_with("../")) TakeUntil(pattern, '/');
  if (pattern.find('/') == pattern.npos) return Matches(pattern, BaseName(path));
  return Matches("*/" + std::string(pattern), path);
}

}  // namespace

absl::StatusOr<std::vector<Setting>> SplitSettings(std::string_view text) {
  std::vector<Setting> settings;
  while (!text.empty()) {
    const size_t separator = text.find_first_of("=:");
    if (separator == text.npos || text[separator] == ':') {
      const std::string_view word = Trim(TakeUntil(text, ':'));
      if (word.empty()) continue;
      return absl::InvalidArgumentError(
          absl::StrFormat("'%s' has no value: write key=value:key=value, and put a value that "
                          "holds a colon in quotes",
                          Printable(word)));
    }
    const std::string key(Trim(TakeUntil(text, '=')));
    text = Trim(text);
    absl::StatusOr<std::string> value = TakeValue(text);
    if (!value.ok()) {
      return absl::InvalidArgumentError(
          absl::StrFormat("bad value for %s: %s", Printable(key), value.status().message()));
    }
    settings.push_back({key, *std::move(value)});
  }
  return settings;
}

std::string JoinSettings(const std::vector<Setting>& settings) {
  return absl::StrJoin(settings, ":", [](std::string* out, const Setting& setting) {
    const std::string& value = setting.value;
    const bool plain = value.find_first_of(":\"'") == value.npos && Trim(value) == value;
    *out += setting.key + "=" +
            (plain ? value : '"' + absl::StrReplaceAll(value, {{"\"", "\"\""}}) + '"');
  });
}

absl::Status Apply(const Setting& setting, Options& options) {
  const auto row = std::ranges::find(kRows, setting.key, &Row::key);
  if (row == kRows.end()) {
    std::vector<std::string_view> keys;
    for (const Row& known : kRows) {
      if (known.scope != OptionScope::kInternal) keys.push_back(known.key);
    }
    return absl::InvalidArgumentError(
        absl::StrFormat("unknown option '%s'; did you mean '%s'? (help=1 lists the options)",
                        Printable(setting.key), Nearest(setting.key, keys)));
  }
  absl::Status status =
      std::visit([&](auto field) { return Set(field, setting.value, options); }, row->field);
  if (status.ok()) return status;
  const bool holds_another = setting.value.find('=') != std::string::npos;
  return absl::InvalidArgumentError(
      absl::StrFormat("bad value '%s' for %s: %s%s", Printable(setting.value), setting.key,
                      status.message(), holds_another ? " (colons separate options)" : ""));
}

bool IsForCommand(const Setting& setting) {
  const auto row = std::ranges::find(kRows, setting.key, &Row::key);
  return row != kRows.end() && row->scope == OptionScope::kCommand;
}

absl::StatusOr<Options> ParseOptions(std::string_view text) {
  const absl::StatusOr<std::vector<Setting>> settings = SplitSettings(text);
  if (!settings.ok()) return settings.status();
  Options options;
  for (const Setting& setting : *settings) {
    if (absl::Status status = Apply(setting, options); !status.ok()) return status;
    if (IsForCommand(setting)) {
      return absl::InvalidArgumentError(
          setting.key + " is an option of the cudacheck command, not of the library");
    }
  }
  return options;
}

std::vector<OptionDescription> DescribeOptions() {
  std::vector<OptionDescription> descriptions;
  for (const Row& row : kRows) {
    OptionDescription description =
        std::visit([](auto field) { return Describe(field); }, row.field);
    description.key = row.key;
    description.help = row.help;
    description.scope = row.scope;
    descriptions.push_back(std::move(description));
  }
  return descriptions;
}

std::string OptionsHelp() {
  std::string text = "cudacheck " CUDACHECK_VERSION ": CUDACHECK_OPTIONS=key=value:key=value\n";
  for (const OptionDescription& option : DescribeOptions()) {
    if (option.scope != OptionScope::kEverywhere) continue;
    absl::StrAppendFormat(&text, "  %-26s %s", option.key + "=" + option.value_name, option.help);
    text += option.default_value.empty() ? "\n" : " [" + option.default_value + "]\n";
  }
  return text +
         "In a PATH, %p is the process id and %q{VAR} an environment variable. PATTERNS are\n"
         "separated by commas, with * for any text. Put a value that holds a colon in quotes.\n";
}

int ExitStatus(const Options& options, int program_status, bool has_errors, bool complete) {
  if ((program_status & 0xff) != 0) return program_status;
  if (has_errors && options.exitcode != 0) return options.exitcode;
  return complete ? 0 : kIncompleteStatus;
}

bool ChecksProgram(const Options& options, std::string_view path) {
  const auto chosen_by = [&](std::string_view patterns) {
    while (!patterns.empty()) {
      if (NamesProgram(Trim(TakeUntil(patterns, ',')), path)) return true;
    }
    return false;
  };
  return (options.programs.empty() || chosen_by(options.programs)) &&
         !chosen_by(options.skip_programs);
}

}  // namespace cudacheck
