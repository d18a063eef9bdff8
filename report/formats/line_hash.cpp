#include "report/formats/line_hash.h"

#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"

namespace cudacheck::report {
namespace {

// GitHub hashes UTF-16 units, and JSON's escapes spell those out.
std::u16string Utf16Of(std::string_view text) {
  const std::string escaped = nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/true,
                                                        nlohmann::json::error_handler_t::replace);
  constexpr std::string_view kLetters = "btnfr\"\\", kMeanings = "\b\t\n\f\r\"\\";
  std::u16string units;
  for (size_t i = 1; i + 1 < escaped.size(); ++i) {
    if (escaped[i] != '\\') {
      units += static_cast<char16_t>(escaped[i]);
    } else if (escaped[++i] != 'u') {
      units += static_cast<char16_t>(kMeanings.at(kLetters.find(escaped[i])));
    } else {
      units += static_cast<char16_t>(std::stoi(escaped.substr(i + 1, 4), nullptr, 16));
      i += 4;
    }
  }
  return units;
}

}  // namespace

// A line's hash is a polynomial of the 100 characters from its start on, without spaces and tabs,
// and with a count that tells equal hashes apart.
std::vector<std::string> LineHashes(std::string_view text) {
  constexpr size_t kCharacters = 100;
  constexpr uint64_t kBase = 37;
  constexpr char16_t kEndOfFile = 0xFFFF;
  std::u16string kept;
  std::vector<size_t> starts = {0};
  char16_t previous = 0;
  for (const char16_t unit : Utf16Of(text)) {
    const bool ends_line = unit == '\r' || (unit == '\n' && previous != '\r');
    if (ends_line || (unit != ' ' && unit != '\t' && unit != '\n'))
      kept += ends_line ? u'\n' : unit;
    if (ends_line) starts.push_back(kept.size());
    previous = unit;
  }
  kept += kEndOfFile;
  kept.append(kCharacters, 0);

  std::vector<std::string> hashes;
  std::map<uint64_t, int> counts;
  for (const size_t start : starts) {
    uint64_t hash = 0;
    for (const char16_t unit : kept.substr(start, kCharacters)) hash = hash * kBase + unit;
    hashes.push_back(absl::StrFormat("%x:%d", hash, ++counts[hash]));
  }
  return hashes;
}

}  // namespace cudacheck::report
