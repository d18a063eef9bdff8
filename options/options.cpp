#include "options/options.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/text.h"

namespace cudacheck {
namespace {

using enum OptionScope;

std::vector<std::string_view> ChoicesOf(const Option& option) {
  std::vector<std::string_view> choices;
  for (std::string_view rest = option.values; !rest.empty();)
    choices.push_back(TakeUntil(rest, '|'));
  return choices;
}

absl::StatusOr<size_t> IndexAmong(std::span<const std::string_view> words, const std::string& text,
                                  std::string_view valid) {
  const std::string word = absl::AsciiStrToLower(text);
  const auto found = std::ranges::find(words, word);
  if (found != words.end()) return found - words.begin();
  return absl::InvalidArgumentError(
      absl::StrFormat("it takes %s; did you mean '%s'?", valid, Nearest(word, words)));
}

// One for each type of field.
absl::Status Parse(const Option& /*option*/, const std::string& text, bool& value) {
  const absl::StatusOr<size_t> index = IndexAmong(kSwitchWords, text, "0 or 1");
  if (index.ok()) value = *index % 2 == 1;
  return index.status();
}

absl::Status Parse(const Option& option, const std::string& text, uint64_t& value) {
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error == std::errc() && stop == end && value >= option.least && value <= option.most)
    return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrFormat(
      "it takes a whole number from %d to %d, in plain digits", option.least, option.most));
}

absl::Status Parse(const Option& option, const std::string& text, std::string& value) {
  value = text;
  // A variable need not be set yet: a launcher such as mpirun may do that.
  const absl::Status status = option.IsPath() ? ExpandPath(text).status() : absl::OkStatus();
  return absl::IsNotFound(status) ? absl::OkStatus() : status;
}

template <typename Choice>
absl::Status Parse(const Option& option, std::string text, Choice& value) {
  if (bool on = false; std::is_same_v<Choice, ColorChoice> && Parse(option, text, on).ok())
    text = on ? "always" : "never";
  const absl::StatusOr<size_t> index = IndexAmong(ChoicesOf(option), text, option.values);
  if (index.ok()) value = static_cast<Choice>(*index);
  return index.status();
}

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

// A relative pattern fits the end of a path, because the process may have another working directory
// than the user had.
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

std::span<const Option> AllOptions() { return kOptions; }

const Option* FindOption(std::string_view key) {
  const auto option = std::ranges::find(kOptions, key, &Option::key);
  return option != kOptions.end() ? &*option : nullptr;
}

bool Option::IsSwitch() const { return values == kSwitch; }
bool Option::IsPath() const { return values == kPath; }

std::string Option::DefaultValue() const {
  const auto text_of = [&]<typename T>(T Options::*member) {
    if constexpr (std::is_enum_v<T>) {
      return std::string(ChoicesOf(*this)[static_cast<size_t>(Options().*member)]);
    } else {
      return absl::StrCat(Options().*member);
    }
  };
  return std::visit(text_of, field);
}

std::string Option::HelpWithDefault() const {
  return std::string(help) + (DefaultValue().empty() ? "" : " [" + DefaultValue() + "]");
}

absl::Status Apply(const Setting& setting, Options& options) {
  const Option* option = FindOption(setting.key);
  if (option == nullptr) {
    std::vector<std::string_view> keys;
    for (const Option& known : kOptions) {
      if (known.scope != kInternal) keys.push_back(known.key);
    }
    return absl::InvalidArgumentError(
        absl::StrFormat("unknown option '%s'; did you mean '%s'? (help=1 lists the options)",
                        Printable(setting.key), Nearest(setting.key, keys)));
  }
  absl::Status status = std::visit(
      [&](auto member) { return Parse(*option, setting.value, options.*member); }, option->field);
  if (status.ok()) return status;
  const bool holds_another = setting.value.find('=') != std::string::npos;
  return absl::InvalidArgumentError(
      absl::StrFormat("bad value '%s' for %s: %s%s", Printable(setting.value), setting.key,
                      status.message(), holds_another ? " (colons separate options)" : ""));
}

absl::StatusOr<Options> ParseOptions(std::string_view text) {
  const absl::StatusOr<std::vector<Setting>> settings = SplitSettings(text);
  if (!settings.ok()) return settings.status();
  Options options;
  for (const Setting& setting : *settings) {
    if (absl::Status status = Apply(setting, options); !status.ok()) return status;
    if (FindOption(setting.key)->scope == kCommand) {
      return absl::InvalidArgumentError(
          setting.key + " is an option of the cudacheck command, not of the library");
    }
  }
  return options;
}

absl::StatusOr<std::string> ExpandPath(std::string_view path) {
  absl::Status unset;
  std::string expanded;
  while (!path.empty()) {
    if (path.starts_with("%p")) {
      expanded += std::to_string(getpid());
      path.remove_prefix(2);
    } else if (path.starts_with("%q")) {
      if (!path.starts_with("%q{") || path.find('}') == path.npos) {
        return absl::InvalidArgumentError("write a variable as %q{NAME}");
      }
      path.remove_prefix(3);
      const std::string name(TakeUntil(path, '}'));
      if (const char* value = std::getenv(name.c_str())) {
        expanded += value;
      } else {
        unset.Update(
            absl::NotFoundError("the environment variable " + Printable(name) + " is not set"));
      }
    } else {
      expanded += path.front();
      path.remove_prefix(path.starts_with("%%") ? 2 : 1);
    }
  }
  if (!unset.ok()) return unset;
  return expanded;
}

std::string LiteralPath(const std::string& path) {
  return absl::StrReplaceAll(path, {{"%", "%%"}});
}

std::string EnvironmentVariable(const char* name) {
  return std::string(absl::NullSafeStringView(std::getenv(name)));
}

std::string OptionsHelp() {
  std::string text = "cudacheck " CUDACHECK_VERSION ": CUDACHECK_OPTIONS=key=value:key=value\n";
  for (const Option& option : kOptions) {
    if (option.scope != kEverywhere) continue;
    const std::string usage = absl::StrFormat("%s=%s", option.key, option.values);
    absl::StrAppendFormat(&text, "  %-26s %s\n", usage, option.HelpWithDefault());
  }
  return text +
         "In a PATH, %p is the process id and %q{VAR} an environment variable. PATTERNS are\n"
         "separated by commas, with * for any text. Put a value that holds a colon in quotes.\n";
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
