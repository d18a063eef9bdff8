// What keeps a finding from counting: the suppressions and the baseline.
#pragma once

#include <map>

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

// The findings that a course's starter code has on its own. They match on the check and the
// innermost function of the user's code, because lines move. None excuses a more severe one.
class Baseline {
 public:
  void Add(const FindingRecord& finding);
  bool Holds(const FindingRecord& finding) const;

 private:
  std::map<std::pair<std::string, std::string>, Severity> worst_;  // by check and function
};

struct Excuses {
  std::vector<Suppression> suppressions;
  Baseline baseline;
  // The part of it that was recorded by processes that listed no consequences.
  Baseline baseline_without_consequences;

  // From the files that the options name. An error names the file.
  static absl::StatusOr<Excuses> Read(const Options& options);
  // The first that hides the finding; null if none does.
  const Suppression* SuppressionOf(const FindingRecord& finding) const;
};

}  // namespace cudacheck::report
