#include "cli/outputs.h"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "absl/strings/str_format.h"
#include "base/text.h"
#include "cli/compile.h"
#include "cli/configuration.h"
#include "cli/process_tree.h"
#include "cli/refusal.h"
#include "report/json_lines.h"

namespace cudacheck::cli {

namespace fs = std::filesystem;

namespace {

// Empty unless it is a regular file: reading a pipe would take its data.
std::string StartOfFile(const std::string& path) {
  if (std::error_code ignored; !fs::is_regular_file(path, ignored)) return "";
  std::string start(16, '\0');
  std::ifstream(path).read(start.data(), static_cast<std::streamsize>(start.size()));
  return start;
}

}  // namespace

bool LooksLikeInput(const std::string& path) {
  std::error_code ignored;
  return path.ends_with(".jsonl") || fs::is_directory(path, ignored) ||
         StartOfFile(path).find(R"({"type":)") != std::string::npos;
}

void RefuseToOverwriteWork(std::string_view flag, const std::string& path_template) {
  const std::string path = ExpandPath(path_template).value_or(path_template);
  const std::string start = StartOfFile(path);
  const bool is_source = IsSource(path) || MatchesAny("*.h,*.hh,*.hpp,*.hxx,*.cuh,*.inl", path);
  if (!is_source && !start.starts_with("\177ELF") && !start.starts_with("#!")) return;
  throw Refusal(
      absl::StrFormat("--%s would write into %s, which is %s; give it a file name of its own", flag,
                      Printable(path), is_source ? "source code" : "a program"));
}

void RefuseToOverwriteWork(const CommandLine& arguments) {
  for (const OutputRequest& output : arguments.outputs) {
    if (std::error_code ignored; fs::equivalent(output.path, arguments.class_list, ignored))
      throw Refusal("the class list would be written over; give the output a name of its own");
    RefuseToOverwriteWork(output.format->name, output.path);
  }
  RefuseToOverwriteWork("save", arguments.save);
}

void MakeFolderOf(const std::string& path_template) {
  const std::string folder = fs::path(path_template).parent_path();
  if (folder.find("%p") != folder.npos) return;  // our process id is not the program's
  std::error_code ignored;
  fs::create_directories(ExpandPath(folder).value_or(""), ignored);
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

report::MergedRun WriteOutputs(const std::vector<OutputRequest>& outputs, report::Document document,
                               ColorChoice color) {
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

void WriteAsIncomplete(const CommandLine& arguments, const std::string& reason) {
  const std::string command = CommandText(arguments.operands);
  const std::vector<report::Record> records = {
      RecordOf({.command = command, .shortfalls = {reason}})};
  std::string failure = CauseOfRefusal([&] { WriteRecords(arguments.save, records); });
  for (const OutputRequest& output : arguments.outputs) {
    // The real result could not replace this text in a pipe or on a terminal.
    std::error_code ignored;
    if (output.path == "-" || output.path.starts_with("/dev/") ||
        fs::is_other(output.path, ignored))
      continue;
    const std::string cause = CauseOfRefusal([&] {
      WriteOutputs({output},
                   {.runs = {report::Merge(command, records, {})}, .points = arguments.points},
                   ColorChoice::kNever);
    });
    if (failure.empty()) failure = cause;
  }
  if (!failure.empty()) throw Refusal(failure);
}

report::Record RecordOf(report::RunRecord run) { return {report::NewProcessId(), std::move(run)}; }

}  // namespace cudacheck::cli
