// Suppression files: one `check:pattern` a line, and # comments.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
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

// An error names the line.
absl::StatusOr<std::vector<Suppression>> ParseSuppressions(std::string_view text);

// One that hides this finding. It names the line if it can: a function's name also hides the
// findings in all that the function calls.
Suppression SuppressionFor(const FindingRecord& finding);

}  // namespace cudacheck::report
