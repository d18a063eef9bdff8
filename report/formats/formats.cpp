#include "report/formats/formats.h"

#include <array>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "base/text.h"

namespace cudacheck::report {

std::span<const Format> Formats() {
  static constexpr auto kFormats = std::to_array<Format>({
      {"text", "Write the findings as plain text", WriteText},
      {"html", "Write one self-contained page with sources, pictures and a timeline", WriteHtml},
      {"junit", "Write JUnit XML", WriteJunit},
      {"sarif", "Write SARIF 2.1.0, as GitHub code scanning reads it", WriteSarif},
      {"gradescope", "Write Gradescope's results.json", WriteGradescope},
      {"roster", "Write a CSV table with a row for each file", WriteRoster},
      {"log-file", "Write a log like compute-sanitizer's, for ctest -T memcheck",
       WriteSanitizerLog},
  });
  return kFormats;
}

std::string EscapeMarkup(std::string_view text) {
  return absl::StrReplaceAll(
      PrintableLines(text),
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

std::string Element(std::string_view tag, std::string_view text, std::string_view style) {
  const std::string attribute = style.empty() ? "" : absl::StrFormat(R"( class="%s")", style);
  return absl::StrFormat("<%s%s>%s</%s>", tag, attribute, EscapeMarkup(text), tag);
}

}  // namespace cudacheck::report
