// The cubin keeps the text of its PTX, with an empty line in place of each `.loc`. Two tables give
// the PTX line and the source line of each machine instruction, so together they tell what was
// there.
#include "ptx/cubin.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "elf/elf_file.h"
#include "ptx/line_table.h"

namespace cudacheck::ptx {
namespace {

// The directives for a row: those of the calls that it is inlined in, and then its own.
std::string DirectivesFor(const std::vector<LineRow>& rows, size_t index) {
  std::string text;
  while (true) {
    const LineRow& row = rows[index];
    std::string own = absl::StrCat(".loc ", row.file, " ", row.line, " 0");
    if (row.caller == 0 || row.caller > index) return absl::StrCat(own, "\n", text);
    index = row.caller - 1;
    text = absl::StrCat(own, ", function_name .debug_str+", row.function_name, ", inlined_at ",
                        rows[index].file, " ", rows[index].line, " 0\n", text);
  }
}

// By the number of the PTX line.
std::map<uint32_t, std::string> Join(const LineTable& ptx, const LineTable& source) {
  std::map<uint32_t, std::string> directives;
  // Both list the functions in the same order. A wrong line would be worse than none.
  const auto size = [](const std::vector<LineRow>& rows) { return rows.back().address; };
  if (!std::ranges::equal(ptx.functions, source.functions, {}, size, size)) return directives;
  for (size_t function = 0; function < ptx.functions.size(); ++function) {
    const std::vector<LineRow>&from = ptx.functions[function], &to = source.functions[function];
    // The first row stands for the function's prologue, and the last for its end.
    directives[from[0].line] = DirectivesFor(to, 0);
    for (size_t i = 1; i + 1 < from.size(); ++i) {
      const auto after = std::ranges::upper_bound(to, from[i].address, {}, &LineRow::address);
      if (after == to.begin() || directives.contains(from[i].line)) continue;
      directives[from[i].line] = DirectivesFor(to, after - to.begin() - 1);
    }
  }
  return directives;
}

}  // namespace

std::string PtxInCubin(std::string cubin) {
  const ElfFile file{std::span(cubin)};
  const std::span<const std::byte> section = file.Section(".nv_debug_ptx_txt*");
  if (section.empty()) return {};
  const std::vector<std::string> lines = absl::StrSplit(
      absl::string_view(reinterpret_cast<const char*>(section.data()), section.size()), '\0');
  const LineTable source = ReadLineTable(file.Section(".debug_line"));
  const auto directives = Join(ReadLineTable(file.Section(".nv_debug_line_sass")), source);

  std::string text;
  int64_t depth = 0;
  // The debug sections come last, and have been emptied.
  for (auto line = lines.begin(); line != lines.end() && !line->starts_with(".section"); ++line) {
    absl::StrAppend(&text, *line, "\n");
    depth += std::ranges::count(*line, '{') - std::ranges::count(*line, '}');
    if (const auto prologue = directives.find(line - lines.begin() + 1);
        *line == "{" && depth == 1 && prologue != directives.end())
      text += prologue->second;
    if (!line->empty() || depth == 0) continue;
    // Any instruction before the next empty line will do.
    const auto end = std::find(line + 1, lines.end(), "");
    const auto found = directives.upper_bound(line - lines.begin() + 1);
    if (found != directives.end() && found->first <= end - lines.begin()) text += found->second;
  }
  for (size_t i = 0; i < source.files.size(); ++i) {
    absl::StrAppend(&text, ".file ", i + 1, " \"", source.files[i], "\"\n");
  }
  text += ".section .debug_str {\n";
  for (const std::byte letter : file.Section(".debug_str")) {
    absl::StrAppend(&text, ".b8 ", int(letter), "\n");
  }
  return text + "}\n";
}

}  // namespace cudacheck::ptx
