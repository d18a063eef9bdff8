// Paths in options: %p is the process id, %q{VAR} an environment variable and %% a percent sign.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace cudacheck {

// Checks the syntax alone: a launcher such as mpirun may set the variables later.
absl::Status CheckPathTemplate(std::string_view path);

// Fails on a variable that is not set.
absl::StatusOr<std::string> ExpandPath(std::string_view path);

// The template that expands to exactly `path`.
std::string LiteralPath(const std::string& path);

}  // namespace cudacheck
