#include "report/formats/html_overview.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "report/formats/check_guide.h"

namespace cudacheck::report {
namespace {

// Links to the cards of the findings.
class Cards {
 public:
  explicit Cards(const MergedRun& all) {
    for (const MergedFinding& finding : all.findings)
      numbers_.emplace(PlaceKey(finding.record), numbers_.size() + 1);
  }

  std::string Link(const FindingRecord& finding, std::string_view text) const {
    return absl::StrFormat(R"(<a href="#finding-%d">%s</a>)", numbers_.at(PlaceKey(finding)),
                           EscapeMarkup(text));
  }

 private:
  std::map<std::string, size_t> numbers_;
};

std::string CountOfVerdicts(const Document& document, const Attendance& attendance) {
  std::map<RunVerdict, size_t> counts;
  for (const MergedRun& run : document.runs) ++counts[run.verdict()];
  std::vector<std::string> parts;
  parts.reserve(counts.size() + 1);
  for (const auto& [verdict, count] : counts) {
    parts.push_back(absl::StrFormat("%d %s%s", count, verdict == RunVerdict::kErrors ? "with " : "",
                                    NameOf(verdict)));
  }
  if (!attendance.absent.empty())
    parts.push_back(absl::StrCat(attendance.absent.size(), " ", kAbsent));
  return Element("p", absl::StrJoin(parts, ", "));
}

std::string Outcome(const MergedRun& run, const Cards& cards, bool is_unlisted) {
  std::vector<std::string> parts;
  if (run.built && run.verdict() != RunVerdict::kSkipped)
    parts.push_back(EscapeMarkup(Tally(run.totals) + Reservations(run.totals)));
  const auto error =
      std::ranges::find_if(run.findings, [](auto& each) { return CountsAsError(each.record); });
  if (error != run.findings.end()) {
    const FindingRecord& first = error->record;
    parts.push_back(cards.Link(first, NameOfPlace(first)));
  } else if (const std::vector<std::string> reasons = run.ReasonsIncomplete(); !reasons.empty()) {
    parts.push_back(EscapeMarkup(reasons.front()));
  }
  if (is_unlisted) parts.emplace_back(kUnlisted);
  return "<td>" + absl::StrJoin(parts, "; ") + "</td>";
}

std::string TableOfRuns(const Document& document, const Attendance& attendance,
                        const Cards& cards) {
  const auto points = [&](std::string_view tag, std::string_view text) {
    return document.points.empty() ? "" : Element(tag, text);
  };
  std::string html = R"(<table class="overview"><tr><th>Run</th><th>Verdict</th>)" +
                     points("th", "Points") + "<th>Outcome</th></tr>";
  for (const MergedRun& run : document.runs) {
    const std::string sum = PointsText(run, document.points);
    absl::StrAppend(&html, "<tr>", Element("td", run.name), "<td>", VerdictBadge(run), "</td>",
                    points("td", sum.empty() ? "look at it" : sum),
                    Outcome(run, cards, attendance.unlisted.contains(run.name)), "</tr>\n");
  }
  for (const std::string& student : attendance.absent) {
    absl::StrAppend(&html, "<tr>", Element("td", student), "<td>",
                    Element("span", kAbsent, "badge"), "</td>", points("td", ""),
                    "<td></td></tr>\n");
  }
  return html + "</table>";
}

std::string CommonestMistakes(const std::vector<MergedRun>& runs, const Cards& cards) {
  struct Mistake {
    const FindingRecord* example = nullptr;
    std::set<const MergedRun*> runs;
  };
  std::vector<Mistake> mistakes;
  for (const MergedRun& run : runs) {
    for (const MergedFinding& finding : run.findings) {
      const FindingRecord& record = finding.record;
      if (record.in_baseline || record.severity == Severity::kAdvice) continue;
      auto known = std::ranges::find_if(
          mistakes, [&](const Mistake& each) { return each.example->check == record.check; });
      if (known == mistakes.end()) known = mistakes.insert(known, {&record});
      known->runs.insert(&run);
    }
  }
  if (mistakes.empty()) return "";
  std::ranges::stable_sort(mistakes, std::greater(), [](auto& each) { return each.runs.size(); });
  std::string html = R"(<h2>Commonest mistakes</h2><table class="overview">)"
                     "<tr><th>Check</th><th>Runs</th><th>What it is</th></tr>";
  for (const auto& [example, with_it] : mistakes) {
    absl::StrAppend(&html, "<tr><td>", cards.Link(*example, example->check), "</td><td>",
                    with_it.size(), " of ", runs.size(), "</td>",
                    Element("td", GuideTo(example->check).summary), "</tr>\n");
  }
  return html + "</table>";
}

}  // namespace

std::string VerdictBadge(const MergedRun& run) {
  const RunVerdict verdict = run.verdict();
  const std::string badge = Element(
      "span", NameOf(verdict),
      verdict == RunVerdict::kClean                                           ? "badge clean"
      : verdict == RunVerdict::kIncomplete || verdict == RunVerdict::kSkipped ? "badge warning"
                                                                              : "badge error");
  return run.failures.empty() ? badge
                              : badge + " " + Element("span", "program failed", "badge error");
}

std::string WriteOverview(const Document& document) {
  const Attendance attendance = document.attendance.value_or(Attendance());
  const Cards cards(document.all);
  return "<header><h1>cudacheck: " + Counted(document.runs.size(), "run") + "</h1>" +
         CountOfVerdicts(document, attendance) + "</header>" +
         TableOfRuns(document, attendance, cards) + CommonestMistakes(document.runs, cards);
}

}  // namespace cudacheck::report
