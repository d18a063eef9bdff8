#include "report/formats/class_list.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/text.h"
#include "report/files.h"

namespace cudacheck::report {
namespace {

using Cells = std::vector<std::string>;

constexpr std::string_view kHeadingWords =
    "name, names, student, students, id, email, mail, login, user, username, netid, sid, uid,"
    "number, identifier, submission";
// Canvas and spreadsheets have rows with these in place of a name.
constexpr std::string_view kNoStudents = "points possible, total, average";

// RFC 4180, with any separator. Empty if a quote is not closed.
std::vector<Cells> ReadTable(std::string_view text, char separator) {
  std::vector<Cells> rows;
  bool is_quoted = false;
  for (const std::string_view line : SplitLines(text)) {
    is_quoted ? rows.back().back().push_back(' ') : rows.push_back({""});
    for (size_t i = 0; i < line.size(); ++i) {
      std::string& cell = rows.back().back();
      if (line[i] == '"' && is_quoted && line.substr(i + 1).starts_with('"')) {
        cell += line[++i];
      } else if (line[i] == '"' && (is_quoted || Trim(cell).empty())) {
        is_quoted = !is_quoted;
      } else if (line[i] == separator && !is_quoted) {
        rows.back().emplace_back();
      } else {
        cell += line[i];
      }
    }
  }
  return is_quoted ? std::vector<Cells>() : rows;
}

// Equal for the ways in which people and spreadsheets write one student.
std::string KeyOfName(std::string_view name) {
  name = Trim(name);
  std::string key = absl::StrReplaceAll(absl::AsciiStrToLower(std::string(TakeUntil(name, '@'))),
                                        {{"\u2019", "'"}, {"\u00A0", " "}});
  absl::RemoveExtraAsciiWhitespace(&key);
  // A spreadsheet drops a number's leading zeros, unless an apostrophe precedes them.
  if (key.find_first_not_of("'0123456789") == key.npos) key.erase(0, key.find_first_not_of("'0"));
  return key;
}

// A dash or a rule is no name.
bool HasText(const std::string& cell) {
  return std::ranges::any_of(Trim(cell),
                             [](char c) { return !absl::ascii_ispunct(c) && c != ' '; });
}

bool IsHeading(const std::string& cell) {
  if (cell.find_first_of("@0123456789") != cell.npos) return false;
  const Cells words = absl::StrSplit(absl::AsciiStrToLower(cell), absl::ByAnyChar(" \t-_()/:#"));
  return std::ranges::any_of(words, [](auto& word) { return MatchesAny(kHeadingWords, word); });
}

// One way to read the list.
struct Column {
  char separator = 0;
  size_t index = 0;
};

std::optional<Column> BestColumn(std::string_view text, const std::set<std::string>& keys) {
  std::optional<Column> best;
  size_t most = 0;
  // Whole lines come last. They serve a list of "Last, First", but an address's key would also fit
  // a whole row that starts with it.
  for (const char separator : {'\t', ';', ',', '\n'}) {
    std::map<size_t, std::set<std::string>> named;
    size_t widest = 0;
    for (const Cells& row : ReadTable(text, separator)) {
      for (size_t i = 0; i < row.size(); ++i) {
        if (!keys.contains(KeyOfName(row[i]))) continue;
        named[i].insert(KeyOfName(row[i]));
        widest = std::max(widest, row.size());
      }
    }
    if (widest == 1 && separator != '\n') continue;
    for (const auto& [index, names] : named) {
      if (names.size() <= most) continue;
      most = names.size();
      best = {separator, index};
    }
  }
  return best;
}

}  // namespace

absl::StatusOr<Attendance> TakeAttendance(std::string_view list,
                                          const std::vector<std::string>& runs) {
  const absl::StatusOr<std::string_view> text = AsUtf8(list);
  if (!text.ok()) return text.status();
  const auto keys_of = [](const std::filesystem::path& run) {
    return Cells{KeyOfName(run.stem().native()), KeyOfName(run.parent_path().filename().native())};
  };
  std::set<std::string> handed_in, listed;
  for (const std::string& run : runs)
    std::ranges::move(keys_of(run), std::inserter(handed_in, handed_in.end()));
  handed_in.erase("");
  const std::optional<Column> column = BestColumn(*text, handed_in);
  if (!column) {
    return absl::InvalidArgumentError(
        ReadTable(*text, ',').empty() ? "it is empty, or has a quote that is not closed"
                                      : "it names none of the runs; call each run's file, or its "
                                        "folder, as a column of the list calls the student");
  }

  Attendance attendance;
  bool has_begun = false;
  for (const Cells& row : ReadTable(*text, column->separator)) {
    const std::string cell = column->index < row.size() ? row[column->index] : "";
    // A student may lack an entry in this column.
    const auto first = std::ranges::find_if(row, HasText);
    if (first == row.end() || MatchesAny(kNoStudents, KeyOfName(*first))) continue;
    const std::string name(Trim(HasText(cell) ? cell : *first)), key = KeyOfName(name);
    if (PrintableLines(name) != name) {
      return absl::InvalidArgumentError("'" + Printable(name, 60) +
                                        "' is not UTF-8 text; save the list as \"CSV UTF-8\"");
    }
    if (handed_in.contains(key)) {
      has_begun = true;
      listed.insert(key);
    } else if (!has_begun && IsHeading(cell)) {
      attendance.absent.clear();  // what precedes the headings is a title
    } else if (listed.insert(key).second) {
      attendance.absent.push_back(name);
    }
  }
  for (const std::string& run : runs) {
    if (std::ranges::none_of(keys_of(run), [&](auto& key) { return listed.contains(key); }))
      attendance.unlisted.insert(run);
  }
  return attendance;
}

}  // namespace cudacheck::report
