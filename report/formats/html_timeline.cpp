#include "report/formats/html_timeline.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "report/formats/formats.h"
#include "report/formats/timeline_picture.h"

namespace cudacheck::report {
namespace {

constexpr size_t kMostTimelines = 16;
constexpr size_t kMostRacesShown = 20;  // of one timeline

std::string Remark(const std::vector<std::string>& sentences) {
  if (sentences.empty()) return "";
  return R"(<p class="remark">)" + EscapeMarkup(absl::StrJoin(sentences, " ")) + "</p>";
}

// `sentences` say which calls the picture shows.
std::string Omissions(const TimelineView& view, std::vector<std::string> sentences) {
  if (view.folded_lanes > 0) {
    sentences.push_back(Counted(view.folded_lanes, "stream") +
                        " share a row, without the arrows between them.");
  }
  if (view.lives_left_out > 0)
    sentences.push_back(Counted(view.lives_left_out, "more allocation") + " left out.");
  return Remark(sentences);
}

std::string OverviewOf(const IndexedTimeline& timeline, const std::vector<RacingPair>& pairs,
                       const std::vector<Timeline::Mark>& marks, const MergedRun& run) {
  const TimelineView view = timeline.Overview(pairs);
  std::vector<std::string> sentences;
  if (timeline.calls() > view.events.size()) {
    sentences.push_back(absl::StrFormat("The picture shows the first %d of %d calls.",
                                        view.events.size(), timeline.calls()));
  }
  if (view.events.size() > kCallsAtAGlance) sentences.emplace_back("Scroll sideways for more.");
  return DrawTimeline(timeline, view, pairs, marks, run) + Omissions(view, sentences);
}

std::string CloseUpOf(const IndexedTimeline& timeline, const RacingPair& pair,
                      const MergedRun& run) {
  const TimelineView view = timeline.CloseUp(pair);
  std::vector<std::string> ranges;
  for (size_t first = 0, last = 0; first < view.events.size(); first = ++last) {
    const auto number = [&](size_t i) { return timeline.events()[view.events[i]].number; };
    while (last + 1 < view.events.size() && number(last + 1) == number(last) + 1) ++last;
    ranges.push_back(first == last ? absl::StrCat(number(first))
                                   : absl::StrCat(number(first), " to ", number(last)));
  }
  return DrawTimeline(timeline, view, {pair}, {}, run) +
         Omissions(view, {absl::StrFormat("Of %d calls, this shows %s.", timeline.calls(),
                                          absl::StrJoin(ranges, ", "))});
}

std::string RaceInWords(const IndexedTimeline& timeline, const RacingPair& pair) {
  std::string items;
  for (const size_t event : pair.events)
    items += "<li>" + EscapeMarkup(DescribeInFull(timeline.events()[event])) + "</li>";
  if (pair.events.size() == 1) items += "<li>a call that was not recorded</li>";
  return absl::StrFormat(
      R"(<p><a href="#finding-%d">#%d</a> Nothing orders these two:</p><ul>%s</ul>)",
      pair.finding + 1, pair.finding + 1, items);
}

std::string ListOfCalls(const IndexedTimeline& timeline) {
  std::string rows =
      "<tr><th>Call</th><th>Place</th><th>In</th><th>What</th><th>Waits for</th></tr>";
  for (const TimelineRecord& event : timeline.events()) {
    std::vector<std::string> awaited;
    for (const uint64_t work : event.waits_for) {
      const std::optional<size_t> source = timeline.EventOf(work);
      awaited.push_back(source ? absl::StrCat(timeline.events()[*source].number) : "?");
    }
    absl::StrAppendFormat(&rows, "<tr><td>%d</td><td>%s</td><td>%s</td><td>%s</td><td>%s</td></tr>",
                          event.number, EscapeMarkup(ShortPlace(event.place)),
                          EscapeMarkup(LaneOf(event)), EscapeMarkup(Describe(event)),
                          absl::StrJoin(awaited, ", "));
  }
  const uint64_t missing = timeline.calls() - timeline.events().size();
  return R"(<details><summary>The calls as a list</summary><table class="calls">)" + rows +
         "</table>" + (missing > 0 ? Remark({Counted(missing, "call") + " not recorded."}) : "") +
         "</details>";
}

void AddTimeline(const Timeline& recorded, const MergedRun& run, TimelineSection& section) {
  const IndexedTimeline timeline(recorded);
  std::vector<RacingPair> pairs;
  std::vector<Timeline::Mark> marks;
  size_t races_left_out = 0;
  for (const Timeline::Mark& mark : recorded.marks) {
    if (run.findings[mark.finding].record.in_baseline) continue;
    RacingPair pair = timeline.PairOf(mark);
    if (!pair.events.empty() && pairs.size() < kMostRacesShown) {
      pairs.push_back(std::move(pair));
    } else {
      marks.push_back(mark);
      if (!mark.work.empty()) ++races_left_out;
    }
  }

  // A short timeline shows its races well enough; in a longer one each gets a picture of its own.
  const bool is_short = timeline.calls() <= kCallsAtAGlance;
  std::string anchors, races;
  for (const RacingPair& pair : pairs) {
    const std::string anchor =
        section.races.insert(pair.finding).second
            ? absl::StrFormat(R"(<div id="race-%d"></div>)", pair.finding + 1)
            : "";
    (is_short ? anchors : races) += anchor;
    races += R"(<div class="pair">)" + RaceInWords(timeline, pair) +
             (is_short ? "" : CloseUpOf(timeline, pair, run)) + "</div>";
  }
  if (races_left_out > 0) races += Remark({Counted(races_left_out, "race") + " not drawn."});
  absl::StrAppend(&section.html, "<article>", anchors, "<h3>", EscapeMarkup(recorded.program),
                  "</h3>", OverviewOf(timeline, pairs, marks, run), races, ListOfCalls(timeline),
                  "</article>\n");
}

}  // namespace

TimelineSection WriteTimelines(const MergedRun& run) {
  if (run.timelines.empty()) return {};
  TimelineSection section{
      "<h2>Timeline</h2>" +
      Remark({"Calls go from left to right in the order in which they were made, "
              "which need not be the order in which they run.",
              "A number in a box is a line of source; point at a box for more."}) +
      DrawTimelineLegend()};
  for (size_t i = 0; i < std::min(run.timelines.size(), kMostTimelines); ++i)
    AddTimeline(run.timelines[i], run, section);
  if (run.timelines.size() > kMostTimelines) {
    section.html +=
        Remark({Counted(run.timelines.size() - kMostTimelines, "timeline") + " left out."});
  }
  return section;
}

}  // namespace cudacheck::report
