// Who on a class list has handed nothing in.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace cudacheck::report {

inline constexpr char kAbsent[] = "absent", kUnlisted[] = "not on the class list";

struct Attendance {
  std::vector<std::string> absent;  // in the list's order
  std::set<std::string> unlisted;   // runs that belong to nobody
};

// The list has a name a line, or is a table with commas, semicolons or tabs. `runs` are paths, each
// named after its student, or in a folder that is. The column that names most of them is used.
absl::StatusOr<Attendance> TakeAttendance(std::string_view list,
                                          const std::vector<std::string>& runs);

}  // namespace cudacheck::report
