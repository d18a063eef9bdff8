// The formats in which merged runs are written. A new one is one file and one row in formats.cpp.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "report/formats/class_list.h"
#include "report/formats/merged_run.h"
#include "report/formats/points.h"
#include "report/text_format.h"

namespace cudacheck::report {

struct Document {
  std::vector<MergedRun> runs;  // one for each file of JSON Lines
  MergedRun all;
  TextStyle style;
  std::string repository;  // the folder that SARIF's paths are relative to
  std::vector<PointsRule> points;
  std::optional<Attendance> attendance;
};

struct Format {
  std::string_view name;  // the command's flag
  std::string_view help;
  std::string (*write)(const Document&);
};
std::span<const Format> Formats();

std::string WriteText(const Document& document);
std::string WriteHtml(const Document& document);
std::string WriteJunit(const Document& document);
std::string WriteSarif(const Document& document);
std::string WriteGradescope(const Document& document);
std::string WriteRoster(const Document& document);
std::string WriteSanitizerLog(const Document& document);

// Pieces of the text format that others embed.
std::string FormatMerged(const MergedFinding& finding, const TextStyle& style);
std::string FormatVerdict(const MergedRun& run, const TextStyle& style);

// Text that stays text in XML and HTML, in content and in attributes.
std::string EscapeMarkup(std::string_view text);
// An HTML element around such text. `style` is its class.
std::string Element(std::string_view tag, std::string_view text, std::string_view style = "");

}  // namespace cudacheck::report
