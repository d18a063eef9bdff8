// The findings that a course's starter code has on its own.
#pragma once

#include <map>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "report/records.h"

namespace cudacheck::report {

// Matches on the check and the innermost function of the user's code, because lines move.
// A finding excuses none that is more severe than itself.
class Baseline {
 public:
  // From the JSON Lines of earlier runs.
  static absl::StatusOr<Baseline> Read(const std::string& path);

  void Add(const FindingRecord& finding);
  bool Holds(const FindingRecord& finding) const;

 private:
  std::map<std::pair<std::string, std::string>, Severity> worst_;  // by check and function
};

}  // namespace cudacheck::report
