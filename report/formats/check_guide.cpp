#include "report/formats/check_guide.h"

#include "absl/strings/str_replace.h"
#include "base/text.h"

namespace cudacheck::report {
namespace {

constexpr std::string_view kPage =
#include "checks.md.inc"
    ;

}  // namespace

CheckGuide GuideTo(std::string_view check) {
  const std::string heading = "\n### " + std::string(check) + "\n";
  const size_t at = kPage.find(heading);
  if (at == kPage.npos) return {};
  std::string_view section = kPage.substr(at + heading.size());
  section = Trim(section.substr(0, section.find("\n##")));
  const std::string flowing = absl::StrReplaceAll(std::string(section), {{"\n", " "}, {"`", ""}});
  return {flowing.substr(0, flowing.find(". ") + 1), std::string(section)};
}

}  // namespace cudacheck::report
