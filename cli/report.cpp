// `cudacheck report`: recorded runs, merged.
#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "cli/configuration.h"
#include "cli/outputs.h"
#include "cli/refusal.h"
#include "cli/subcommands.h"
#include "report/files.h"
#include "report/json_lines.h"

namespace cudacheck::cli {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> FilesNamedBy(const std::vector<std::string>& operands) {
  std::vector<std::string> files;
  for (const std::string& operand : operands) {
    const size_t first = files.size();
    if (std::error_code ignored; !fs::is_directory(operand, ignored)) {
      files.push_back(operand);
      continue;
    }
    for (const auto& entry : fs::recursive_directory_iterator(operand)) {
      if (entry.path().extension() == ".jsonl") files.push_back(entry.path());
    }
    if (files.size() == first) throw Refusal("there is no .jsonl file in " + Printable(operand));
    std::sort(files.begin() + first, files.end());
  }
  return files;
}

// A file that is missing or damaged is an incomplete run: one bad submission must not keep a
// whole class from being reported.
report::MergedRun ReadRun(const std::string& file, const report::MergeRules& rules) {
  auto [records, damage] = report::ReadJsonLines(file);
  if (!damage.ok()) records.push_back(RecordOf({.shortfalls = {std::string(damage.message())}}));
  return report::Merge(file, records, rules);
}

report::Attendance ReadAttendance(const std::string& list, const std::vector<std::string>& files) {
  const absl::StatusOr<report::Attendance> attendance =
      report::TakeAttendance(OrRefuse(report::ReadFile(list, report::kLargestEntryFile)), files);
  OrRefuse(report::InFile(list, attendance.status()));
  return *attendance;
}

}  // namespace

int Report(const CommandLine& arguments) {
  if (arguments.operands.empty())
    throw Refusal("name the recorded runs, as in: cudacheck report run.jsonl");
  RefuseToOverwriteWork(arguments);
  Options options;
  report::Document document{.points = arguments.points};
  try {
    const RunConfiguration configuration = Configure(arguments);
    AnnounceConfig(arguments, configuration);
    options = configuration.options;
    const report::MergeRules rules{OrRefuse(report::Excuses::Read(options)), options.require_launch,
                                   options.strict, options.require_success};
    const std::vector<std::string> files = FilesNamedBy(arguments.operands);
    for (const std::string& file : files) document.runs.push_back(ReadRun(file, rules));
    if (!arguments.class_list.empty())
      document.attendance = ReadAttendance(arguments.class_list, files);
  } catch (const Refusal& refusal) {
    CauseOfRefusal([&] { WriteAsIncomplete(arguments, refusal.what()); });
    throw;
  }

  std::vector<OutputRequest> outputs = arguments.outputs;
  if (outputs.empty()) outputs.push_back({&report::Formats().front(), "-"});
  const report::MergedRun all = WriteOutputs(outputs, std::move(document), options.color);
  return ExitStatus(options, 0, all.totals);
}

}  // namespace cudacheck::cli
