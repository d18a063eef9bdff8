// The shapes of the HTML page's pictures. A `kind` is a class of page.css; other text is escaped.
#pragma once

#include <string>
#include <string_view>

namespace cudacheck::report::svg {

std::string Rectangle(std::string_view kind, double x, double y, double width, double height,
                      std::string_view tooltip = "");
std::string Path(std::string_view kind, std::string_view steps, std::string_view tooltip = "");
// `y` is the base line, and `x` the middle.
std::string Label(double x, double y, std::string_view text, std::string_view kind = "");

}  // namespace cudacheck::report::svg
