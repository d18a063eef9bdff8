#include "options/path_template.h"

#include <unistd.h>

#include <cstdlib>

#include "absl/strings/str_replace.h"
#include "base/text.h"

namespace cudacheck {

absl::StatusOr<std::string> ExpandPath(std::string_view path) {
  absl::Status unset;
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
      } else {
        unset.Update(
            absl::NotFoundError("the environment variable " + Printable(name) + " is not set"));
      }
    } else {
      expanded += path.front();
      path.remove_prefix(path.starts_with("%%") ? 2 : 1);
    }
  }
  if (!unset.ok()) return unset;
  return expanded;
}

std::string LiteralPath(const std::string& path) {
  return absl::StrReplaceAll(path, {{"%", "%%"}});
}

}  // namespace cudacheck
