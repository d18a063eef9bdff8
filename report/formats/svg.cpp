#include "report/formats/svg.h"

#include "absl/strings/str_format.h"
#include "report/formats/formats.h"

namespace cudacheck::report::svg {
namespace {

std::string Tooltip(std::string_view text) {
  return text.empty() ? "" : "<title>" + EscapeMarkup(text) + "</title>";
}

}  // namespace

std::string Rectangle(std::string_view kind, double x, double y, double width, double height,
                      std::string_view tooltip) {
  return absl::StrFormat(
      R"(<rect class="%s" x="%.1f" y="%.1f" width="%.1f" height="%.1f" rx="2">%s</rect>)", kind, x,
      y, width, height, Tooltip(tooltip));
}

std::string Path(std::string_view kind, std::string_view steps, std::string_view tooltip) {
  return absl::StrFormat(R"(<path class="%s" d="%s">%s</path>)", kind, steps, Tooltip(tooltip));
}

std::string Label(double x, double y, std::string_view text, std::string_view kind) {
  const std::string attribute = kind.empty() ? "" : absl::StrFormat(R"( class="%s")", kind);
  return absl::StrFormat(R"(<text%s x="%.1f" y="%.1f">%s</text>)", attribute, x, y,
                         EscapeMarkup(text));
}

}  // namespace cudacheck::report::svg
