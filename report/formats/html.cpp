// One page that needs no other file and runs no script.
#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/function_names.h"
#include "base/text.h"
#include "report/formats/access_picture.h"
#include "report/formats/formats.h"
#include "report/formats/html_overview.h"
#include "report/formats/html_timeline.h"

namespace cudacheck::report {
namespace {

constexpr uint32_t kLinesAroundHeadline = 4, kLinesAroundOthers = 1;

constexpr std::string_view kStyleSheet =
#include "page.css.inc"
    ;

std::string List(const std::vector<std::string>& items) {
  std::string list;
  for (const std::string& item : items) list += Element("li", item);
  return items.empty() ? "" : "<ul>" + list + "</ul>";
}

std::string FullPlace(const FrameRecord& frame, const TextStyle& style) {
  if (frame.line == 0) return ShortPlace(frame);
  return absl::StrFormat("%s:%d in %s", RelativeTo(style.folder, frame.file), frame.line,
                         Abbreviate(frame.function));
}

std::string Source(const StackRecord& stack, uint32_t context) {
  std::string rows;
  const int64_t marked = stack.frames.front().line;
  int64_t number = stack.source.first_line;
  for (const std::string& line : stack.source.lines) {
    if (std::abs(number - marked) <= context) {
      absl::StrAppendFormat(&rows, R"(<span class="%s"><i>%d</i>%s</span>)",
                            number == marked ? "line marked" : "line", number, EscapeMarkup(line));
    }
    ++number;
  }
  return rows.empty() ? "" : "<pre>" + rows + "</pre>";
}

std::string Stack(const StackRecord& stack, const StackRecord* headline, const TextStyle& style) {
  const bool is_headline = &stack == headline;
  std::string html =
      is_headline ? R"(<div class="stack first"><p>)"
                  : R"(<div class="stack"><p>)" + Element("b", LabelOfRole(stack.role)) + " ";
  html += Element("code", FullPlace(stack.frames.front(), style)) + "</p>";
  html += Source(stack, is_headline ? kLinesAroundHeadline : kLinesAroundOthers);
  for (size_t i = 1; i < stack.frames.size(); ++i) {
    html += R"(<p class="caller">called from )" +
            Element("code", FullPlace(stack.frames[i], style)) + "</p>";
  }
  return html + "</div>";
}

// `explanation` goes between the place itself and the places that led to it.
std::string Stacks(const std::vector<StackRecord>& stacks, const std::string& explanation,
                   const std::string& fix, const TextStyle& style) {
  const StackRecord* headline = HeadlineStack(stacks);
  std::string html = (headline != nullptr ? Stack(*headline, headline, style) : "") + explanation;
  for (const StackRecord& stack : stacks) {
    if (&stack != headline && !stack.frames.empty()) html += Stack(stack, headline, style);
  }
  return fix.empty() ? html : html + R"(<p class="fix"><b>Fix:</b> )" + EscapeMarkup(fix) + "</p>";
}

std::string Card(const MergedFinding& merged, size_t number, bool is_in_timeline,
                 const TextStyle& style) {
  const FindingRecord& finding = merged.record;
  const std::string_view kind = finding.in_baseline ? "baseline" : NameOf(finding.severity);
  std::string explanation;
  for (const std::string& detail : finding.details) explanation += Element("p", detail);
  if (merged.times > 1) {
    explanation += Element("p", absl::StrFormat("It happened %d times in %s.", merged.times,
                                                Counted(merged.processes, "process", "processes")));
  }
  if (!merged.tests.empty())
    explanation += Element("p", "In test: " + absl::StrJoin(merged.tests, ", "));
  if (is_in_timeline) {
    absl::StrAppendFormat(&explanation,
                          R"(<p><a href="#race-%d">See the two in the timeline.</a></p>)", number);
  }
  if (finding.picture) explanation += DrawAccess(*finding.picture);
  return absl::StrFormat(R"(<article id="finding-%d"><h3>#%d %s %s %s</h3>%s</article>)", number,
                         number, Element("span", kind, "badge " + std::string(kind)),
                         EscapeMarkup(finding.message), Element("code", finding.check, "check"),
                         Stacks(finding.stacks, explanation, finding.hint, style));
}

std::string Notes(const MergedRun& run) {
  std::vector<std::string> notes = run.ReasonsIncomplete();
  std::ranges::copy(run.failures, std::back_inserter(notes));
  std::ranges::move(Caveats(run.totals), std::back_inserter(notes));
  return List(notes) + (run.build_log.empty() ? "" : Element("pre", run.build_log, "log"));
}

std::string Header(const MergedRun& run) {
  std::string html = "<header><h1>cudacheck " + VerdictBadge(run) + "</h1>";
  html += "<p>" + Element("code", run.name) + "</p>";
  if (run.built)
    html += Element(
        "p", Tally(run.totals) + Reservations(run.totals) + " (" + Activity(run.totals) + ")");
  return html + Notes(run) + "</header>";
}

}  // namespace

std::string WriteHtml(const Document& document) {
  const MergedRun& run = document.all;
  const TimelineSection timelines = WriteTimelines(run);
  const bool has_overview = document.runs.size() > 1 || document.attendance;
  std::string body = has_overview ? WriteOverview(document) : Header(run);
  if (!run.findings.empty()) body += "<h2>Findings</h2>";
  for (size_t i = 0; i < run.findings.size(); ++i) {
    body += Card(run.findings[i], i + 1, timelines.races.contains(i), document.style) + "\n";
  }
  if (!run.gaps.empty()) body += "<h2>Not checked</h2>";
  for (const auto& [gap, was_shown] : run.gaps) {
    body += "<article>" + Element("h3", gap.cause) +
            Stacks(gap.stacks, "", gap.way_out, document.style) + "</article>\n";
  }
  if (const std::string notes = Notes(run); has_overview && !notes.empty())
    body += "<h2>Notes</h2>" + notes;
  body += timelines.html;
  return absl::StrFormat(
      "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" "
      "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
      "<title>cudacheck: %s</title>\n<style>%s</style></head>\n<body>%s</body></html>\n",
      has_overview ? Counted(document.runs.size(), "run") : std::string(NameOf(run.verdict())),
      kStyleSheet, body);
}

}  // namespace cudacheck::report
