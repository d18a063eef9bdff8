// Paths in options: %p is the process id, %q{VAR} an environment variable and %% a percent sign.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace cudacheck {

// Fails with kInvalidArgument on bad syntax, else with kNotFound on a variable that is not set.
absl::StatusOr<std::string> ExpandPath(std::string_view path);

// The template that expands to exactly `path`.
std::string LiteralPath(const std::string& path);

}  // namespace cudacheck
