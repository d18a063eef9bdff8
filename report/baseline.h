// The findings that a course's starter code has on its own.
//
// Lines move, so a finding matches by its check and its call path: the user's functions that lead
// to it. None excuses a more severe one. Each leak is a mistake of its own, so a recorded leak
// excuses only one place, and only if that line reads the same.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "report/records.h"

namespace cudacheck::report {

// The user's functions in the headline stack, innermost first, and then those of the launch.
std::vector<std::string> CallPath(const FindingRecord& finding);

class Baseline {
 public:
  // Which place has used up each recorded leak. Every process starts with none.
  using Claims = std::map<size_t, std::string>;

  Baseline() = default;
  explicit Baseline(const std::vector<Record>& records);

  bool Holds(const FindingRecord& finding, Claims& claims) const;
  // Whether it was recorded without a list of its consequences, which are then all excused.
  bool HidesConsequencesOf(const FindingRecord& finding) const;
  // The recorded places that none of these matches, as in "leak at harness.cu:42".
  std::vector<std::string> AbsentFrom(const std::vector<const FindingRecord*>& findings) const;

 private:
  struct Entry {
    Severity severity = Severity::kError;
    std::vector<std::string> path;
    bool is_path_exact = true;  // else functions may be missing from it, or from a finding's
    std::string line;           // a leak's source without its spaces, if that is known
    bool is_used_up = false;    // by the first place that it excuses
    bool hides_consequences = false;
    std::string name;  // empty for a consequence
  };

  void Add(const FindingRecord& finding, Entry entry);
  // The indexes of the entries that fit.
  std::vector<size_t> Matching(const FindingRecord& finding) const;

  std::vector<Entry> entries_;
  std::multimap<std::pair<std::string, std::string>, size_t> by_check_and_function_;
};

}  // namespace cudacheck::report
