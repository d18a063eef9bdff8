// Gradescope's results.json: a test for each rule of points.
#include <nlohmann/json.hpp>

#include "absl/strings/str_join.h"
#include "base/text.h"
#include "report/formats/formats.h"

namespace cudacheck::report {

std::string WriteGradescope(const Document& document) {
  using Json = nlohmann::ordered_json;
  const MergedRun& run = document.all;
  const std::vector<PointsRule> all_or_nothing = {{"*", 1}};
  const std::vector<Score> scores =
      ScoresOf(run, document.points.empty() ? all_or_nothing : document.points);
  const std::vector<std::string> to_review = ReasonsToReview(run, scores);
  const auto test = [](const std::string& name, const char* status, const std::string& output) {
    return Json{{"name", name},
                {"status", status},
                {"output", output},
                {"output_format", "text"},
                {"visibility", "visible"}};
  };

  Json tests = Json::array();
  if (!to_review.empty()) {
    tests.push_back(test("Incomplete: to be looked at by the staff", "failed",
                         PrintableLines(absl::StrJoin(to_review, "\n"))));
  }
  if (!run.failures.empty()) {
    tests.push_back(
        test("The program succeeds", "failed", PrintableLines(absl::StrJoin(run.failures, "\n"))));
  }
  double total = 0;
  for (const Score& score : scores) {
    std::string output;
    for (const MergedFinding* error : score.errors) output += FormatMerged(*error, document.style);
    if (run.nothing_ran)
      output += "The submission launched no kernel, so there is nothing to score.";
    if (run.forfeits_points) output += "These points count only if the program succeeds.";
    if (!run.built) output = "The submission did not build.";
    const bool passed = output.empty();
    if (passed && !score.checks_not_run.empty()) {
      output = "These checks did not run: " + absl::StrJoin(score.checks_not_run, ", ") + ".";
    }
    if (score.rests_on_a_check_not_run) output = "Provisional. " + output;
    if (passed && !run.totals.complete) output = "Provisional: the run was not checked in full.";
    tests.push_back(test(score.title, passed ? "passed" : "failed", output));
    tests.back()["score"] = score.points;
    tests.back()["max_score"] = score.most;
    total += score.points;
  }

  Json results = {{"score", total}, {"output", WriteText(document)}, {"output_format", "text"}};
  results["extra_data"] = {{"verdict", NameOf(run.verdict())},
                           {"needs_review", !to_review.empty()},
                           {"nothing_ran", run.nothing_ran}};
  results["tests"] = tests;
  return results.dump(1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

}  // namespace cudacheck::report
