// What docs/checks.md says of each check. The build embeds that page.
#pragma once

#include <string>
#include <string_view>

namespace cudacheck::report {

struct CheckGuide {
  std::string summary;   // the section's first sentence
  std::string markdown;  // the whole section, without its heading
};

// Empty for an unknown check.
CheckGuide GuideTo(std::string_view check);

}  // namespace cudacheck::report
