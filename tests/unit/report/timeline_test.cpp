// The HTML page's timeline, from records that are made up.
#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "report/formats/formats.h"
#include "report/formats/timeline_view.h"

namespace cudacheck::report {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class TimelineTest : public testing::Test {
 protected:
  void Add(RecordBody body) { records_.push_back({process_, std::move(body)}); }

  uint64_t Launch(int stream, std::vector<uint64_t> waits_for = {}) {
    Add(TimelineRecord{.what = "launch",
                       .label = "scan",
                       .place = {"main", "scan.cu", 7},
                       .stream = absl::StrCat("stream ", stream),
                       .work = ++work_,
                       .waits_for = std::move(waits_for)});
    return work_;
  }

  void Race(uint64_t earlier, uint64_t later, bool in_baseline = false) {
    Add(FindingRecord{.check = "stream-race",
                      .message = absl::StrCat("race of ", later),
                      .in_baseline = in_baseline,
                      .work = {earlier, later}});
  }

  MergedRun Merged() const { return Merge("run", records_, {}); }

  // The style sheet names every class, so it is left out.
  std::string Page() const {
    const std::string page = WriteHtml({.runs = {Merged()}, .all = Merged()});
    return page.substr(page.find("<body>"));
  }

  // How often the text is in the timelines, which follow the legend.
  size_t Count(std::string_view text) const {
    const std::string page = Page();
    size_t count = 0, at = page.find("<article>", page.find("<h2>Timeline"));
    while ((at = page.find(text, at + 1)) != page.npos) ++count;
    return count;
  }

  std::string process_ = "first";
  std::vector<Record> records_;
  uint64_t work_ = 0;
};

TEST_F(TimelineTest, HasALaneForEachStreamAndAnArrowForEachWait) {
  const uint64_t first = Launch(1);
  const uint64_t second = Launch(2, {first});
  Add(TimelineRecord{.what = "wait", .label = "cudaDeviceSynchronize", .waits_for = {second}});
  const MergedRun run = Merged();
  EXPECT_THAT(IndexedTimeline(run.timelines.at(0)).Overview({}).lanes,
              ElementsAre("the host", "stream 1", "stream 2"));
  EXPECT_EQ(Count(R"(class="arrow")"), 2);
  EXPECT_EQ(Count(R"(class="host-waits")"), 1);
  EXPECT_EQ(Count("waits for call 1: launch scan in stream 1 at scan.cu:7"), 1);
  EXPECT_EQ(Count(R"(class="racer")"), 0);
}

TEST_F(TimelineTest, LinksARaceAndItsFindingBothWays) {
  Launch(1);
  Race(1, Launch(2));
  EXPECT_EQ(Count(R"(class="racer")"), 2);
  EXPECT_EQ(Count(R"(class="race")"), 1);
  EXPECT_THAT(Page(), AllOf(HasSubstr(R"(href="#race-1")"), HasSubstr(R"(id="race-1")"),
                            HasSubstr(R"(href="#finding-1")"), HasSubstr(R"(id="finding-1")")));
}

TEST_F(TimelineTest, LeavesARaceOfTheBaselineUnmarked) {
  Launch(1);
  Race(1, Launch(2), /*in_baseline=*/true);
  EXPECT_EQ(Count(R"(class="racer")"), 0);
  EXPECT_THAT(Page(), Not(HasSubstr("#race-1")));
}

TEST_F(TimelineTest, MarksASharedFindingByEachProcesssOwnNumbers) {
  for (const char* process : {"first", "second"}) {
    process_ = process;
    Launch(1);
    Launch(2);
    Add(FindingRecord{.check = "stream-race", .work = {work_ - 1, work_}});
  }
  EXPECT_EQ(Count(R"(class="race")"), 2);
  EXPECT_EQ(Count(R"(id="race-1")"), 1);
}

TEST_F(TimelineTest, ShowsTheNeighbourhoodOfARaceInALongRun) {
  for (int i = 0; i < 1500; ++i) Launch(i % 2);
  Race(701, 1400);
  EXPECT_THAT(Page(), AllOf(HasSubstr("the first 200 of 1500 calls"),
                            HasSubstr("Of 1500 calls, this shows 695 to 704, 1394 to 1403."),
                            HasSubstr("689 calls left out")));
  EXPECT_EQ(Count(R"(class="race")"), 1);
}

TEST_F(TimelineTest, FoldsManyStreamsButNotThoseThatRace) {
  for (int stream = 1; stream <= 40; ++stream) Launch(stream);
  Race(31, 40);
  const MergedRun run = Merged();
  const IndexedTimeline timeline(run.timelines.at(0));
  const TimelineView view = timeline.Overview({timeline.PairOf(run.timelines[0].marks.at(0))});
  EXPECT_THAT(view.lanes, AllOf(Contains("stream 31"), Contains("stream 40")));
  EXPECT_THAT(Page(), HasSubstr("24 streams share a row"));
}

TEST_F(TimelineTest, SaysSoIfARacesCallsWereNotRecorded) {
  Race(500, Launch(1, {400}));
  Race(600, 700);
  EXPECT_THAT(Page(),
              AllOf(HasSubstr("a call that was not recorded"), HasSubstr("1 race not drawn"),
                    HasSubstr("a call without a record"), Not(HasSubstr("#race-2"))));
}

TEST_F(TimelineTest, DrawsRecordsWithoutStreamsAndKeepsAllocationsLives) {
  const FrameRecord place = {"main", "scan.cu", 3};
  Add(TimelineRecord{.what = "allocate", .bytes = 64, .allocation = 1, .place = place});
  Add(TimelineRecord{.what = "copy", .bytes = 64, .allocation = 1});
  Add(TimelineRecord{.what = "free", .allocation = 1, .place = {"main", "scan.cu", 9}});
  EXPECT_THAT(Page(), AllOf(HasSubstr(">the device<"), HasSubstr("scan.cu:3, 64 bytes"),
                            HasSubstr("freed at scan.cu:9")));
  EXPECT_EQ(Count(R"(<rect class="copy")"), 2);
}

TEST_F(TimelineTest, KeepsTheUsersTextAsText) {
  const std::string text = R"("><img>)";
  const FrameRecord place = {text, text, 1};
  Add(TimelineRecord{.what = "allocate", .label = text, .allocation = 1, .place = place});
  for (uint64_t work = 1; work < 60; ++work)
    Add(TimelineRecord{text, text, 1, 1, place, text, work, {1}});
  Add(FindingRecord{.check = "stream-race", .message = text, .work = {1, 2}});
  EXPECT_THAT(Page(), AllOf(HasSubstr("&quot;&gt;&lt;img&gt;"), Not(HasSubstr("<img"))));
}

}  // namespace
}  // namespace cudacheck::report
