// SARIF 2.1.0, with what GitHub code scanning needs.
#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/function_names.h"
#include "base/text.h"
#include "report/files.h"
#include "report/formats/check_guide.h"
#include "report/formats/formats.h"
#include "report/formats/line_hash.h"

namespace cudacheck::report {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t kMostResults = 25000;  // GitHub refuses more

std::string UriOf(std::string_view file, const std::string& repository) {
  const std::string_view path = RelativeTo(repository, file);
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const unsigned char byte : path) {
    const bool is_plain =
        absl::ascii_isalnum(byte) || std::string_view("/-._~").find(byte) != path.npos;
    uri += is_plain ? std::string(1, byte) : absl::StrFormat("%%%02X", byte);
  }
  return uri;
}

// In a message, brackets make a link and braces a placeholder.
Json Message(const std::string& text) {
  return {
      {"text", absl::StrReplaceAll(
                   text, {{"[", "\\["}, {"]", "\\]"}, {"\\", "\\\\"}, {"{", "{{"}, {"}", "}}"}})}};
}

// GitHub drops a result without a location, so a frame without a line names its module.
Json Location(const FrameRecord& frame, const std::string& repository) {
  const std::string& file = frame.line != 0 ? frame.file : frame.module;
  Json place;
  place["artifactLocation"]["uri"] = UriOf(file.empty() ? "unknown" : file, repository);
  place["region"]["startLine"] = std::max(frame.line, 1U);
  return {{"physicalLocation", place}};
}

Json Rule(const std::string& check) {
  CheckGuide guide = GuideTo(check);
  if (guide.markdown.empty()) guide = {check, check};
  Json rule = {{"id", check}};
  rule["shortDescription"]["text"] = guide.summary;
  rule["fullDescription"]["text"] = guide.markdown.substr(0, guide.markdown.find("\n\n"));
  rule["help"] = {{"text", guide.markdown}, {"markdown", guide.markdown}};
  return rule;
}

// They stay the same when lines move.
class Fingerprints {
 public:
  Json Of(const FindingRecord& finding, const StackRecord& stack) {
    const std::string place =
        absl::StrFormat("%s|%s|%s", finding.check, BareName(stack.frames.front().function),
                        Trim(SourceLine(stack)));
    const std::string counted = absl::StrFormat("%s|%d", place, ++places_[place]);
    return {{"cudacheckPlace/v1", counted}, {"primaryLocationLineHash", LineHash(stack, counted)}};
  }

 private:
  // Without the file, any hash that lasts will do.
  std::string LineHash(const StackRecord& stack, const std::string& otherwise) {
    const FrameRecord& frame = stack.frames.front();
    const auto [file, is_new] = files_.try_emplace(frame.file);
    if (const std::string text = is_new ? ReadSource(frame.file) : ""; !text.empty())
      file->second = LineHashes(text);
    if (frame.line != 0 && frame.line <= file->second.size()) return file->second[frame.line - 1];
    // Only the start of a text counts, so its most particular part, the end, goes first.
    return LineHashes(std::string(otherwise.rbegin(), otherwise.rend())).front();
  }

  std::map<std::string, int> places_;
  std::map<std::string, std::vector<std::string>> files_;
};

Json Result(const MergedFinding& merged, const std::string& repository,
            Fingerprints& fingerprints) {
  constexpr std::array kLevels = {"error", "warning", "note"};  // indexed by Severity
  const FindingRecord& finding = merged.record;
  std::string text = finding.message + ".";
  for (const std::string& detail : finding.details) text += " " + detail;
  if (!merged.tests.empty()) text += "\nIn test: " + absl::StrJoin(merged.tests, ", ");
  if (!finding.hint.empty()) text += "\nFix: " + finding.hint;

  const StackRecord nowhere{.frames = {{}}};
  const StackRecord* headline = HeadlineStack(finding.stacks);
  if (headline == nullptr) headline = &nowhere;

  Json result = {{"ruleId", finding.check}};
  result["level"] = finding.in_baseline ? "note" : kLevels[static_cast<size_t>(finding.severity)];
  result["message"] = Message(text);
  result["locations"].push_back(Location(headline->frames.front(), repository));
  result["partialFingerprints"] = fingerprints.Of(finding, *headline);
  result["occurrenceCount"] = merged.times;

  for (const StackRecord& stack : finding.stacks) {
    for (const FrameRecord& frame : stack.frames) {
      if (&frame == &headline->frames.front() || frame.line == 0) continue;
      const bool is_first = &frame == &stack.frames.front();
      Json related = Location(frame, repository);
      related["id"] = result["relatedLocations"].size();
      related["message"] = Message(absl::StrFormat(
          "%s %s", is_first ? LabelOfRole(stack.role) : "called from", Abbreviate(frame.function)));
      result["relatedLocations"].push_back(related);
    }
  }
  return result;
}

}  // namespace

std::string WriteSarif(const Document& document) {
  const MergedRun& all = document.all;
  Json results = Json::array();
  Json rules = Json::array();
  Fingerprints fingerprints;
  std::set<std::string> checks;
  for (const MergedFinding& finding : all.findings) {
    if (results.size() == kMostResults) break;
    if (checks.insert(finding.record.check).second) rules.push_back(Rule(finding.record.check));
    results.push_back(Result(finding, document.repository, fingerprints));
    // Section 3.27.24: if one result has this, all must.
    if (all.totals.in_baseline > 0 || !all.totals.absent_from_baseline.empty())
      results.back()["baselineState"] = finding.record.in_baseline ? "unchanged" : "new";
  }

  Json invocation = {{"executionSuccessful", all.totals.complete}};
  const auto notify = [&](const char* level, const std::string& text) {
    invocation["toolExecutionNotifications"].push_back(
        {{"level", level}, {"message", Message(text)}});
  };
  for (const std::string& reason : all.ReasonsIncomplete()) notify("error", reason);
  if (!all.built) notify("error", std::string(NameOf(RunVerdict::kDidNotBuild)));
  for (const std::string& phrase : LeftOut(all.totals)) notify("warning", phrase);
  for (const std::string& failure : all.failures) notify("warning", failure);
  for (const std::string& caveat : Caveats(all.totals)) notify("note", caveat);

  Json run;
  run["tool"]["driver"] = {{"name", "cudacheck"}, {"version", CUDACHECK_VERSION}, {"rules", rules}};
  run["invocations"].push_back(invocation);
  run["results"] = results;
  Json log = {{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"}, {"version", "2.1.0"}};
  log["runs"].push_back(run);
  return log.dump(1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

}  // namespace cudacheck::report
