#include "options/path_template.h"

#include <unistd.h>

#include <cstdlib>

#include "absl/strings/str_replace.h"
#include "base/text.h"

namespace cudacheck {
namespace {

absl::StatusOr<std::string> Expand(std::string_view path, bool needs_variables) {
  std::string expanded;
  while (!path.empty()) {
    if (path.starts_with("%p")) {
      expanded += std::to_string(getpid());
      path.remove_prefix(2);
    } else if (path.starts_with("%q")) {
      if (!path.starts_with("%q{") || path.find('}') == path.npos) {
        return absl::InvalidArgumentError("write a variable as %q{NAME}");
      }
      path.remove_prefix(3);
      const std::string name(TakeUntil(path, '}'));
      if (const char* value = std::getenv(name.c_str())) {
        expanded += value;
      } else if (needs_variables) {
        return absl::NotFoundError("the environment variable " + Printable(name) + " is not set");
      }
    } else {
      expanded += path.front();
      path.remove_prefix(path.starts_with("%%") ? 2 : 1);
    }
  }
  return expanded;
}

}  // namespace

absl::Status CheckPathTemplate(std::string_view path) { return Expand(path, false).status(); }

absl::StatusOr<std::string> ExpandPath(std::string_view path) { return Expand(path, true); }

std::string LiteralPath(const std::string& path) {
  return absl::StrReplaceAll(path, {{"%", "%%"}});
}

}  // namespace cudacheck
