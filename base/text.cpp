#include "base/text.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

#include "absl/strings/ascii.h"

namespace cudacheck {
namespace {

size_t EditDistance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

// The length of the printable UTF-8 character at the front of `text`, or 0.
size_t PrintableLength(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return (lead >= ' ' && lead != 0x7f) || lead == '\t' ? 1 : 0;
  const size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || text.size() < length) return 0;
  uint32_t code = lead & (0x7f >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  const uint32_t least = length == 2 ? 0xa0 : length == 3 ? 0x800 : 0x10000;
  const bool reserved = (code >= 0xd800 && code <= 0xdfff) || code == 0xfffe || code == 0xffff;
  return code >= least && code <= 0x10ffff && !reserved ? length : 0;
}

}  // namespace

std::string_view Trim(std::string_view text) {
  // No-break spaces come with text that is copied from a web page.
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    while (!text.empty() && absl::ascii_isspace(text.front())) text.remove_prefix(1);
    while (!text.empty() && absl::ascii_isspace(text.back())) text.remove_suffix(1);
    if (text.starts_with(kNoBreakSpace)) text.remove_prefix(kNoBreakSpace.size());
    if (text.ends_with(kNoBreakSpace)) text.remove_suffix(kNoBreakSpace.size());
  }
  return text;
}

std::string_view BaseName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view TakeUntil(std::string_view& text, char separator) {
  const std::string_view front = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(front.size() + 1, text.size()));
  return front;
}

std::vector<std::string_view> SplitLines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find_first_of("\r\n")));
    text.remove_prefix(lines.back().size());
    if (text.starts_with('\r')) text.remove_prefix(1);
    if (text.starts_with('\n')) text.remove_prefix(1);
  }
  return lines;
}

// Not fnmatch: C++ names are full of brackets, which must stand for themselves.
bool Matches(std::string_view pattern, std::string_view text) {
  if (pattern.find('*') == pattern.npos) return pattern == text;
  const std::string_view first = TakeUntil(pattern, '*');
  if (!text.starts_with(first)) return false;
  text.remove_prefix(first.size());
  while (pattern.find('*') != pattern.npos) {
    const std::string_view piece = TakeUntil(pattern, '*');
    const size_t at = text.find(piece);
    if (at == text.npos) return false;
    text.remove_prefix(at + piece.size());
  }
  return text.ends_with(pattern);
}

bool MatchesAny(std::string_view patterns, std::string_view text) {
  while (!patterns.empty()) {
    if (Matches(Trim(TakeUntil(patterns, ',')), text)) return true;
  }
  return false;
}

std::string_view Nearest(std::string_view word, std::span<const std::string_view> candidates) {
  word = word.substr(0, 64);
  return *std::ranges::min_element(candidates, {}, [&](std::string_view candidate) {
    // "leaks" is nearer to "detect_leaks" than to any short word.
    const bool is_part = word.size() >= 3 && candidate.find(word) != candidate.npos;
    return std::pair(!is_part, EditDistance(word, candidate));
  });
}

std::string Printable(std::string_view text, size_t most) {
  std::string shown;
  while (!text.empty() && shown.size() < most) {
    const size_t length = PrintableLength(text);
    shown += length == 0 ? "\uFFFD" : text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return text.empty() ? shown : shown + "...";
}

std::string PrintableLines(std::string_view text) {
  std::string shown;
  for (const std::string_view line : SplitLines(text)) shown += Printable(line, SIZE_MAX) + "\n";
  if (!shown.empty() && !text.ends_with('\n')) shown.pop_back();
  return shown;
}

std::string SignalName(int signal) {
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? std::string("SIG") + name : "signal " + std::to_string(signal);
}

std::string Counted(uint64_t count, std::string_view noun, std::string_view plural) {
  const std::string number = std::to_string(count) + " ";
  if (count == 1) return number + std::string(noun);
  return number + (plural.empty() ? std::string(noun) + "s" : std::string(plural));
}

}  // namespace cudacheck
