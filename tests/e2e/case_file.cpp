#include "tests/e2e/case_file.h"

#include <fstream>
#include <sstream>
#include <stdexcept>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"

namespace cudacheck::e2e {
namespace {

std::vector<std::string> Words(const std::string& text) {
  return absl::StrSplit(text, ' ', absl::SkipEmpty());
}

void ReadDirective(const std::string& key, const std::string& value, CaseFile& file) {
  if (key == "says") file.says.push_back(value);
  if (key == "never says") file.never_says.push_back(value);
  if (key == "prints") file.prints.push_back(value);
  if (key == "status") file.status = std::stoi(value);
  if (key == "nvcc") file.nvcc_flags = Words(value);
  if (key == "options") file.options = value;
  if (key == "devices") file.device = value;
  if (key == "toolkit") file.least_toolkit = std::stoi(value);
  if (key == "with") {
    for (const std::string& name : Words(value))
      file.more_sources.push_back(file.source.parent_path() / name);
  }
}

}  // namespace

std::string ReadText(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

CaseFile ReadCase(const std::filesystem::path& source) {
  CaseFile file{.source = std::filesystem::canonical(source)};
  const std::string text = ReadText(source);
  file.has_twin = absl::StrContains(text, "FIXED");
  const std::string marker = "// expect: ";
  int number = 0;
  for (const std::string& line : std::vector<std::string>(absl::StrSplit(text, '\n'))) {
    ++number;
    if (const size_t at = line.find(marker); at != std::string::npos && file.checks.empty()) {
      const std::vector<std::string> words = Words(line.substr(at + marker.size()));
      file.checks = absl::StrSplit(words.at(0), '|');
      file.warning = words.size() > 1 && words[1] == "warning";
      file.line = number;
    } else if (const size_t colon = line.find(": ");
               line.starts_with("// ") && colon != std::string::npos) {
      ReadDirective(line.substr(3, colon - 3), line.substr(colon + 2), file);
    }
  }
  return file;
}

}  // namespace cudacheck::e2e
