// Points for avoiding kinds of error.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "report/formats/merged_run.h"

namespace cudacheck::report {

struct PointsRule {
  std::string checks;  // comma-separated patterns
  double points = 0;
};

// "leak=2" or "out-of-bounds,*-free=3.5".
absl::StatusOr<PointsRule> ParsePointsRule(std::string_view text);

struct Score {
  std::string title;
  double points = 0;
  double most = 0;
  std::vector<const MergedFinding*> errors;
  std::vector<std::string> checks_not_run;
  bool rests_on_a_check_not_run = false;
};

// One for each rule. An error costs the points of the first rule that it fits; code that did not
// build, ran nothing or lacks a required success earns none; what went unchecked costs nothing.
std::vector<Score> ScoresOf(const MergedRun& run, const std::vector<PointsRule>& rules);

// Why the staff must look at the run before its scores stand; empty if they need not.
std::vector<std::string> ReasonsToReview(const MergedRun& run, const std::vector<Score>& scores);

// The sum; empty without rules, or if the run needs review.
std::string PointsText(const MergedRun& run, const std::vector<PointsRule>& rules);

}  // namespace cudacheck::report
