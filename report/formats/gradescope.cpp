// Gradescope's results.json: a test for each rule of points.
#include <nlohmann/json.hpp>

#include "absl/strings/str_join.h"
#include "report/formats/formats.h"

namespace cudacheck::report {

std::string WriteGradescope(const Document& document) {
  using Json = nlohmann::ordered_json;
  const MergedRun& run = document.all;
  const bool needs_review = run.built && !run.totals.complete;
  const auto test = [](const std::string& name, bool passed, const std::string& output) {
    return Json{{"name", name},
                {"status", passed ? "passed" : "failed"},
                {"output", output},
                {"output_format", "text"},
                {"visibility", "visible"}};
  };

  Json tests = Json::array();
  if (needs_review) {
    tests.push_back(test("Incomplete: to be looked at by the staff", false,
                         FormatVerdict(run, document.style)));
  }
  double total = 0;
  const std::vector<PointsRule> all_or_nothing = {{"*", 1}};
  for (const Score& score :
       ScoresOf(run, document.points.empty() ? all_or_nothing : document.points)) {
    std::string output;
    for (const MergedFinding* error : score.errors) output += FormatMerged(*error, document.style);
    if (!run.built) output = "The submission did not build.";
    const bool passed = output.empty();
    if (passed && !score.checks_not_run.empty()) {
      output = "These checks did not run: " + absl::StrJoin(score.checks_not_run, ", ") + ".";
    }
    if (passed && needs_review) output = "Provisional: the run was not checked in full.";
    tests.push_back(test(score.title, passed, output));
    tests.back()["score"] = score.points;
    tests.back()["max_score"] = score.most;
    total += score.points;
  }

  Json results = {{"score", total}, {"output", WriteText(document)}, {"output_format", "text"}};
  results["extra_data"] = {{"verdict", NameOf(run.verdict())}, {"needs_review", needs_review}};
  results["tests"] = tests;
  return results.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace cudacheck::report
