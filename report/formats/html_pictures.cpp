#include "report/formats/html_pictures.h"

#include <algorithm>
#include <array>
#include <map>

#include "absl/strings/str_format.h"
#include "base/function_names.h"
#include "base/text.h"
#include "report/formats/formats.h"

namespace cudacheck::report {
namespace {

constexpr double kWidth = 900;

std::string Rectangle(std::string_view kind, double x, double y, double width, double height,
                      std::string_view tooltip = "") {
  return absl::StrFormat(
      R"(<rect class="%s" x="%.1f" y="%.1f" width="%.1f" height="%.1f" rx="2"><title>%s</title></rect>)",
      kind, x, y, width, height, EscapeMarkup(tooltip));
}

std::string Label(double x, double y, std::string_view anchor, std::string_view text) {
  return absl::StrFormat(R"(<text x="%.1f" y="%.1f" text-anchor="%s">%s</text>)", x, y, anchor,
                         EscapeMarkup(text));
}

std::string Svg(double height, std::string_view description, const std::string& shapes) {
  return absl::StrFormat(R"(<svg viewBox="0 0 %.0f %.0f" role="img" aria-label="%s">%s</svg>)",
                         kWidth, height, EscapeMarkup(description), shapes);
}

// Byte offsets to x. The object is to scale; what lies outside it is squeezed into the margins, so
// that one byte too far and a gigabyte too far can both be seen.
class Ruler {
 public:
  static constexpr double kLeft = 170;
  static constexpr double kRight = kWidth - 170;

  explicit Ruler(double object_size) : size_(std::max(object_size, 1.0)) {}

  double operator()(double offset) const {
    if (offset < 0) return kLeft - Outside(-offset);
    if (offset > size_) return kRight + Outside(offset - size_);
    return kLeft + (kRight - kLeft) * offset / size_;
  }

 private:
  double Outside(double distance) const { return 8 + 140 * distance / (distance + size_ / 4); }
  double size_;
};

class TimelineDrawing {
 public:
  static constexpr size_t kMostEvents = 200;
  static constexpr size_t kMostAllocations = 30;

  explicit TimelineDrawing(const Timeline& timeline)
      : events_(timeline.events.data(), std::min(timeline.events.size(), kMostEvents)),
        step_((kWidth - kLeft - 20) / static_cast<double>(events_.size() + 1)) {
    AddLabel(0, "kernels");
    for (size_t i = 0; i < events_.size(); ++i) AddEvent(i);
    for (const auto& [allocation, lane] : lanes_) AddLifetime(lane);
  }

  void AddMark(const Timeline::Mark& mark, const FindingRecord& finding) {
    if (mark.events_before > events_.size() || finding.in_baseline) return;
    const double x = X(mark.events_before) - step_ / 2;
    absl::StrAppendFormat(&marks_, R"(<a href="#finding-%d">%s%s</a>)", mark.finding + 1,
                          Rectangle(NameOf(finding.severity), x - 1, 16, 2,
                                    Y(lanes_.size() + 1) - 16, finding.message),
                          marks_at_[mark.events_before]++ == 0
                              ? Label(x, 12, "middle", absl::StrFormat("#%d", mark.finding + 1))
                              : "");
  }

  std::string Finish() const {
    const double bottom = Y(lanes_.size() + 1) + 12;
    constexpr auto kLegend =
        std::to_array<std::pair<std::string_view, std::string_view>>({{"object", "allocated"},
                                                                      {"copy", "copy"},
                                                                      {"set", "set"},
                                                                      {"launch", "launch"},
                                                                      {"error", "finding"}});
    std::string legend;
    double x = kLeft;
    for (const auto& [kind, name] : kLegend) {
      legend += Rectangle(kind, x, bottom, 12, 12) + Label(x + 18, bottom + 11, "start", name);
      x += 110;
    }
    return Svg(bottom + 20, "Allocations, copies and launches in the order of the calls",
               lifetimes_ + shapes_ + marks_ + legend);
  }

 private:
  static constexpr double kLeft = 250;

  struct Lane {
    size_t row = 0;
    size_t allocated = 0;
    std::optional<size_t> freed;
  };

  double X(size_t event) const { return kLeft + step_ * static_cast<double>(event + 1); }
  static double Y(size_t row) { return 22 + 24 * static_cast<double>(row); }

  void AddLabel(size_t row, const std::string& text) {
    shapes_ += Label(kLeft - 8, Y(row) + 13, "end", Printable(text, 36));
  }

  void AddEvent(size_t index) {
    const TimelineRecord& event = events_[index];
    auto lane = lanes_.find(event.allocation);
    if (event.what == "allocate") {
      if (lanes_.size() == kMostAllocations || lane != lanes_.end()) return;
      const size_t row = lanes_.size() + 1;
      lanes_[event.allocation] = {row, index};
      AddLabel(row, ShortPlace(event.place) + ", " + Counted(event.bytes, "byte"));
    } else if (event.what == "free") {
      if (lane != lanes_.end() && !lane->second.freed) lane->second.freed = index;
    } else if (event.what == "launch" || lane != lanes_.end()) {
      const size_t row = event.what == "launch" ? 0 : lane->second.row;
      const std::string_view kind = row == 0 ? "launch" : event.what == "set" ? "set" : "copy";
      const double width = std::clamp(step_ * 0.7, 2.0, 16.0);
      shapes_ += Rectangle(kind, X(index) - width / 2, Y(row), width, 18,
                           Describe(event) + " at " + ShortPlace(event.place));
    }
  }

  void AddLifetime(const Lane& lane) {
    const double start = X(lane.allocated);
    lifetimes_ += Rectangle("object", start, Y(lane.row) + 3,
                            (lane.freed ? X(*lane.freed) : kWidth - 2) - start, 12,
                            lane.freed ? "freed at " + ShortPlace(events_[*lane.freed].place)
                                       : "not freed in this picture");
  }

  std::span<const TimelineRecord> events_;
  double step_;
  std::map<uint64_t, Lane> lanes_;
  std::map<size_t, int> marks_at_;
  std::string lifetimes_;
  std::string shapes_;
  std::string marks_;
};

}  // namespace

std::string DrawAccess(const AccessPicture& picture) {
  const Ruler x_of(static_cast<double>(picture.object_size));
  const auto first = static_cast<double>(picture.offset);
  const double last = first + static_cast<double>(picture.size);
  const bool strays = first < 0 || last > static_cast<double>(picture.object_size);
  // Widening the mark must not push an access that fits over the end.
  constexpr double kThinnest = 4;
  const double begin = strays ? x_of(first) : std::min(x_of(first), Ruler::kRight - kThinnest);
  const double end = std::max(x_of(last), begin + kThinnest);

  std::string shapes = Rectangle("object", Ruler::kLeft, 24, Ruler::kRight - Ruler::kLeft, 30);
  shapes += Rectangle("error", begin, 30, end - begin, 18);
  const double inside_begin = std::max(begin, Ruler::kLeft);
  const double inside_end = std::min(end, Ruler::kRight);
  if (strays && inside_begin < inside_end) {
    shapes += Rectangle("copy", inside_begin, 30, inside_end - inside_begin, 18);
  }
  // A host access and a free have a place but no known size, which is given as 1.
  const std::string size = picture.size > 1 ? Counted(picture.size, "byte") + " at " : "";
  const std::string access = absl::StrFormat("%soffset %d", size, picture.offset);
  shapes += Label(std::clamp((begin + end) / 2, 130.0, kWidth - 130), 16, "middle", access);
  shapes += Label(Ruler::kLeft, 70, "middle", "0");
  shapes += Label(kWidth / 2, 70, "middle", Printable(picture.object, 60));
  shapes += Label(Ruler::kRight, 70, "middle", std::to_string(picture.object_size));
  return Svg(78, access + " of the " + picture.object, shapes);
}

std::string DrawTimeline(const Timeline& timeline, const MergedRun& run) {
  TimelineDrawing drawing(timeline);
  for (const Timeline::Mark& mark : timeline.marks) {
    drawing.AddMark(mark, run.findings[mark.finding].record);
  }
  std::string picture = drawing.Finish();
  const uint64_t calls = timeline.events.size() + timeline.omitted_events;
  if (calls > TimelineDrawing::kMostEvents) {
    absl::StrAppendFormat(&picture, "<p>The picture shows the first %d of %d calls.</p>",
                          TimelineDrawing::kMostEvents, calls);
  }
  return picture;
}

std::string Describe(const TimelineRecord& event) {
  std::string text = event.what + (event.label.empty() ? "" : " " + Abbreviate(event.label));
  return event.bytes == 0 ? text : text + ", " + Counted(event.bytes, "byte");
}

}  // namespace cudacheck::report
