#include "preload/front/plain_options.h"

#include <algorithm>
#include <charconv>

#include "options/table.h"

namespace cudacheck::front {
namespace {

// Takes the text before the separator, and the separator, off the front.
std::string_view TakeField(std::string_view& text, char separator) {
  const size_t size = std::min(text.find(separator), text.size());
  const std::string_view field(text.data(), size);
  text.remove_prefix(std::min(size + 1, text.size()));
  return field;
}

bool IsPlainValue(const Option& option, std::string_view value) {
  if (option.values == kPath || option.values == kPatterns || option.values == kText) return true;
  if (option.values == kSwitch) return std::ranges::count(kSwitchWords, value) != 0;
  if (option.values == kNumber) {
    uint64_t number = 0;
    const auto [stop, error] = std::from_chars(value.begin(), value.end(), number);
    return error == std::errc() && stop == value.end() && number >= option.least &&
           number <= option.most;
  }
  for (std::string_view choices = option.values; !choices.empty();) {
    if (TakeField(choices, '|') == value) return true;
  }
  return false;
}

}  // namespace

bool NeedsParser(std::string_view options) {
  while (!options.empty()) {
    std::string_view value = TakeField(options, ':');
    if (value.empty()) continue;
    const bool has_value = value.find('=') != value.npos;
    const auto option = std::ranges::find(kOptions, TakeField(value, '='), &Option::key);
    if (!has_value || option == kOptions.end() || option->scope == OptionScope::kCommand ||
        option->key == "help") {
      return true;
    }
    if (value.starts_with('"') || value.starts_with('\'')) return false;
    if (!IsPlainValue(*option, value)) return true;
  }
  return false;
}

}  // namespace cudacheck::front
