#include "report/formats/points.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/text.h"

namespace cudacheck::report {

absl::StatusOr<PointsRule> ParsePointsRule(std::string_view text) {
  const std::string whole = Printable(text);
  PointsRule rule{.checks = std::string(Trim(TakeUntil(text, '=')))};
  if (rule.checks.empty() || !absl::SimpleAtod(std::string(text), &rule.points) ||
      !std::isfinite(rule.points) || rule.points < 0) {
    return absl::InvalidArgumentError(
        absl::StrFormat("bad points '%s': write CHECKS=NUMBER, such as leak=2.5", whole));
  }
  for (std::string_view rest = rule.checks; !rest.empty();) {
    if (absl::Status known = NamesACheck(Trim(TakeUntil(rest, ','))); !known.ok()) return known;
  }
  return rule;
}

std::vector<Score> ScoresOf(const MergedRun& run, const std::vector<PointsRule>& rules) {
  std::vector<Score> scores;
  for (const PointsRule& rule : rules) {
    const std::string what = rule.checks != "*" ? absl::StrReplaceAll(rule.checks, {{",", ", "}})
                             : scores.empty()   ? "memory errors"
                                                : "other memory errors";
    scores.push_back({"No " + what,
                      run.built && !run.nothing_ran && !run.forfeits_points ? rule.points : 0,
                      rule.points});
  }
  const auto score_for = [&](const std::string& check) {
    const auto rule =
        std::ranges::find_if(rules, [&](auto& r) { return MatchesAny(r.checks, check); });
    return rule != rules.end() ? &scores[rule - rules.begin()] : nullptr;
  };
  for (const MergedFinding& finding : run.findings) {
    Score* score = CountsAsError(finding.record) ? score_for(finding.record.check) : nullptr;
    if (score == nullptr) continue;
    score->points = 0;
    score->errors.push_back(&finding);
  }
  for (const std::string& check : run.totals.checks_not_run) {
    Score* score = score_for(check);
    if (score == nullptr) continue;
    score->checks_not_run.push_back(check);
    // "*" means the checks that the staff's device and options allow, so one that did not run is no
    // cause for review. The leak check is, since the student's program can skip it by how it ends.
    const bool is_asked_for =
        rules[score - scores.data()].checks != "*" || check == NameOf(Check::kLeak);
    if (is_asked_for && score->points > 0) score->rests_on_a_check_not_run = true;
  }
  return scores;
}

std::vector<std::string> ReasonsToReview(const MergedRun& run, const std::vector<Score>& scores) {
  if (!run.built) return {};
  std::vector<std::string> reasons = run.ReasonsIncomplete();
  for (const std::string& test : run.totals.skipped_tests) reasons.push_back("skipped: " + test);
  for (const Score& score : scores) {
    if (!score.rests_on_a_check_not_run) continue;
    reasons.push_back("points rest on checks that did not run: " +
                      absl::StrJoin(score.checks_not_run, ", "));
  }
  return reasons;
}

std::string PointsText(const MergedRun& run, const std::vector<PointsRule>& rules) {
  const std::vector<Score> scores = ScoresOf(run, rules);
  if (rules.empty() || !ReasonsToReview(run, scores).empty()) return "";
  double points = 0;
  for (const Score& score : scores) points += score.points;
  return absl::StrCat(points);
}

}  // namespace cudacheck::report
