#include "cli/configuration.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "base/text.h"
#include "cli/refusal.h"
#include "options/path_template.h"
#include "report/files.h"

namespace cudacheck::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLargestConfig = 1 << 20;

absl::StatusOr<Setting> ParseLine(std::string_view line) {
  if (line.find('=') == line.npos) {
    return absl::InvalidArgumentError("expected key = value, but found '" + Printable(line, 60) +
                                      "'");
  }
  const std::string key =
      absl::StrReplaceAll(std::string(Trim(TakeUntil(line, '='))), {{"-", "_"}});
  std::string_view value = Trim(line);
  const bool is_quoted = value.size() >= 2 && value.front() == value.back() &&
                         (value.front() == '"' || value.front() == '\'');
  const Setting setting{key, std::string(is_quoted ? value.substr(1, value.size() - 2) : value)};
  Options scratch;
  if (absl::Status status = Apply(setting, scratch); !status.ok()) return status;
  return setting;
}

void Add(std::vector<Setting> settings, const fs::path& folder, Configuration& configuration) {
  const std::vector<OptionDescription> options = DescribeOptions();
  for (Setting& setting : settings) {
    OrRefuse(Apply(setting, configuration.options));
    const bool is_path = std::ranges::find(options, setting.key, &OptionDescription::key)->is_path;
    if (is_path && !setting.value.empty()) {
      const absl::StatusOr<std::string> expanded = ExpandPath(setting.value);
      if (!expanded.value_or(setting.value).starts_with('/')) {
        setting.value = LiteralPath(folder) + "/" + setting.value;
        OrRefuse(Apply(setting, configuration.options));
      }
    }
    configuration.settings.push_back(std::move(setting));
  }
}

}  // namespace

absl::StatusOr<std::vector<Setting>> ParseConfig(std::string_view text) {
  std::vector<Setting> settings;
  const absl::Status status = report::ForEachEntry(text, [&](std::string_view line) {
    absl::StatusOr<Setting> setting = ParseLine(line);
    if (setting.ok()) settings.push_back(*setting);
    return setting.status();
  });
  if (!status.ok()) return status;
  return settings;
}

fs::path FindUpwards(const std::string& name) {
  std::error_code ignored;
  for (fs::path folder = fs::current_path();; folder = folder.parent_path()) {
    if (fs::exists(folder / name, ignored)) return folder / name;
    if (folder == folder.root_path()) return {};
  }
}

Configuration Configure(const Arguments& arguments) {
  Configuration configuration{.file = arguments.config};
  std::string& file = configuration.file;
  if (file.empty() && !arguments.no_config) file = FindUpwards("cudacheck.conf");
  if (!file.empty()) {
    const auto settings = ParseConfig(OrRefuse(report::ReadFile(file, kLargestConfig)));
    OrRefuse(report::InFile(file, settings.status()));
    Add(*settings, fs::absolute(file).parent_path(), configuration);
  }
  if (const char* text = std::getenv("CUDACHECK_OPTIONS")) {
    try {
      Add(OrRefuse(SplitSettings(text)), fs::current_path(), configuration);
    } catch (const Refusal& refusal) {
      throw Refusal(std::string("CUDACHECK_OPTIONS: ") + refusal.what());
    }
  }
  Add(arguments.settings, fs::current_path(), configuration);
  return configuration;
}

void AnnounceConfig(const Arguments& arguments, const Configuration& configuration) {
  if (configuration.file.empty() || !arguments.config.empty()) return;
  Say("using " + Printable(report::RelativeTo(fs::current_path().native(), configuration.file)));
}

report::MergeRules RulesOf(const Options& options) {
  report::MergeRules rules{.require_launch = options.require_launch};
  if (!options.baseline.empty()) {
    rules.baseline = OrRefuse(report::Baseline::Read(OrRefuse(ExpandPath(options.baseline))));
  }
  if (!options.suppressions.empty()) {
    rules.suppressions =
        OrRefuse(report::ReadSuppressions(OrRefuse(ExpandPath(options.suppressions))));
  }
  return rules;
}

}  // namespace cudacheck::cli
