#include "cli/configuration.h"

#include "absl/strings/str_replace.h"
#include "base/text.h"
#include "cli/refusal.h"
#include "report/files.h"

namespace cudacheck::cli {
namespace {

namespace fs = std::filesystem;

// Applies the setting, with a relative path taken to start at `folder`.
absl::Status Add(Setting setting, const fs::path& folder, RunConfiguration& configuration) {
  if (absl::Status status = Apply(setting, configuration.options); !status.ok()) return status;
  if (FindOption(setting.key)->IsPath() && !setting.value.empty() &&
      !ExpandPath(setting.value).value_or(setting.value).starts_with('/')) {
    setting.value = LiteralPath(folder) + "/" + setting.value;
  }
  configuration.settings.push_back(setting);
  return Apply(setting, configuration.options);
}

// A line of the config file is `key = value`, where the value may be in quotes.
absl::Status AddLine(std::string_view line, RunConfiguration& configuration) {
  if (line.find('=') == line.npos) {
    return absl::InvalidArgumentError("expected key = value, but found '" + Printable(line, 60) +
                                      "'");
  }
  const std::string key =
      absl::StrReplaceAll(std::string(Trim(TakeUntil(line, '='))), {{"-", "_"}});
  std::string_view value = Trim(line);
  if (MatchesAny(R"("*",'*')", value)) value = value.substr(1, value.size() - 2);
  return Add({key, std::string(value)}, fs::absolute(configuration.file).parent_path(),
             configuration);
}

}  // namespace

fs::path FindUpwards(const std::string& name) {
  std::error_code ignored;
  for (fs::path folder = fs::current_path();; folder = folder.parent_path()) {
    if (fs::exists(folder / name, ignored)) return folder / name;
    if (folder == folder.root_path()) return {};
  }
}

RunConfiguration Configure(const CommandLine& arguments) {
  RunConfiguration configuration{.file = arguments.config};
  std::string& file = configuration.file;
  if (file.empty() && !arguments.no_config) file = FindUpwards("cudacheck.conf");
  if (!file.empty()) {
    const std::string text = OrRefuse(report::ReadFile(file, report::kLargestEntryFile));
    const auto add_line = [&](std::string_view line) { return AddLine(line, configuration); };
    OrRefuse(report::InFile(file, report::ForEachEntry(text, add_line)));
  }
  const auto from_variable = SplitSettings(EnvironmentVariable("CUDACHECK_OPTIONS"));
  absl::Status status = from_variable.status();
  for (const Setting& setting : from_variable.value_or(std::vector<Setting>()))
    status.Update(Add(setting, fs::current_path(), configuration));
  OrRefuse(report::InFile("CUDACHECK_OPTIONS", status));
  for (const Setting& setting : arguments.settings)
    OrRefuse(Add(setting, fs::current_path(), configuration));
  return configuration;
}

void AnnounceConfig(const CommandLine& arguments, const RunConfiguration& configuration) {
  if (configuration.file.empty() || !arguments.config.empty()) return;
  Say("using " + Printable(report::RelativeTo(fs::current_path().native(), configuration.file)));
}

}  // namespace cudacheck::cli
