// What keeps a finding from counting: the suppressions and the baseline.
#pragma once

#include "report/baseline.h"
#include "report/records.h"

namespace cudacheck::report {

struct Suppression {
  std::string check;    // may hold *
  std::string pattern;  // a whole function, file, file:line or module; may hold *

  std::string Text() const { return check + ":" + pattern; }
  bool Hides(const FindingRecord& finding) const;
};

// Fails, naming the nearest check, unless `pattern` fits one.
absl::Status NamesACheck(std::string_view pattern);

// Takes one `check:pattern` a line, and # comments. An error names the line.
absl::StatusOr<std::vector<Suppression>> ParseSuppressions(std::string_view text);

// One that hides this finding. It names the line if it can: a function's name also hides the
// findings in all that the function calls.
Suppression SuppressionFor(const FindingRecord& finding);
// The line that print_suppressions adds to a finding.
std::string FormatSuppressionFor(const FindingRecord& finding);

struct Excuses {
  std::vector<Suppression> suppressions;
  Baseline baseline;

  // From the files that the options name. An error names the file.
  static absl::StatusOr<Excuses> Read(const Options& options);
  // The first that hides the finding; null if none does.
  const Suppression* SuppressionOf(const FindingRecord& finding) const;
};

}  // namespace cudacheck::report
