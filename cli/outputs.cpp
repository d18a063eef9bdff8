#include "cli/outputs.h"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "cli/configuration.h"
#include "cli/refusal.h"
#include "options/path_template.h"
#include "options/text.h"
#include "report/json_lines.h"

namespace cudacheck::cli {

namespace fs = std::filesystem;

bool LooksLikeInput(const std::string& path) {
  std::error_code ignored;
  if (path.ends_with(".jsonl") || fs::is_directory(path, ignored)) return true;
  if (!fs::is_regular_file(path, ignored)) return false;
  std::string start(16, '\0');
  std::ifstream(path).read(start.data(), static_cast<std::streamsize>(start.size()));
  return start.find(R"({"type":)") != start.npos;
}

void WriteFile(const std::string& path, std::string_view text, const char* mode) {
  std::error_code ignored;
  fs::create_directories(fs::path(path).parent_path(), ignored);
  FILE* file = path == "-" ? fdopen(dup(STDOUT_FILENO), mode) : std::fopen(path.c_str(), mode);
  // Unbuffered, the text goes out in one write and cannot mix with another process's.
  if (file != nullptr) std::setbuf(file, nullptr);
  const bool written =
      file != nullptr && std::fwrite(text.data(), 1, text.size(), file) == text.size();
  if (file == nullptr || std::fclose(file) != 0 || !written) {
    throw Refusal("cannot write to " + Printable(path) + ": " + std::strerror(errno));
  }
}

void WriteRecords(const std::string& path_template, const std::vector<report::Record>& records,
                  const char* mode) {
  if (path_template.empty()) return;
  std::string text;
  for (const report::Record& record : records) text += report::ToJsonLine(record);
  WriteFile(OrRefuse(ExpandPath(path_template)), text, mode);
}

report::MergedRun WriteOutputs(const std::vector<OutputRequest>& outputs,
                               const std::vector<report::PointsRule>& points,
                               std::vector<report::MergedRun> runs, ColorChoice color) {
  report::Document document{.runs = std::move(runs), .points = points};
  document.all = report::Combine(document.runs);
  const fs::path git = FindUpwards(".git");
  document.repository = git.empty() ? fs::current_path() : git.parent_path();
  for (const OutputRequest& output : outputs) {
    const bool may_color = output.format->write == report::WriteText && output.path == "-";
    document.style = report::TextStyle::For(may_color ? color : ColorChoice::kNever, STDOUT_FILENO);
    WriteFile(OrRefuse(ExpandPath(output.path)), output.format->write(document));
  }
  return std::move(document.all);
}

report::Record RecordOf(report::RunRecord run) { return {report::NewProcessId(), std::move(run)}; }

}  // namespace cudacheck::cli
