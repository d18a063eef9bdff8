#include "report/event_backlog.h"

#include <algorithm>
#include <utility>

namespace cudacheck::report {
namespace {

constexpr size_t kLongestBacklog = 2000;
constexpr size_t kMostTaken = 2000;
constexpr size_t kNeighboursTaken = 8;  // on each side

}  // namespace

void EventBacklog::Add(uint64_t number, const TimelineEvent& event) {
  if (entries_.size() == kLongestBacklog) entries_.pop_front();
  entries_.push_back({number, event});
}

std::vector<EventBacklog::Entry> EventBacklog::TakeAround(std::span<const uint64_t> work) {
  std::vector<Entry> taken;
  for (size_t centre = 0; centre < entries_.size(); ++centre) {
    if (std::ranges::count(work, entries_[centre].event.work) == 0) continue;
    const size_t end = std::min(centre + kNeighboursTaken + 1, entries_.size());
    for (size_t i = centre - std::min(centre, kNeighboursTaken); i < end; ++i) {
      if (taken_ == kMostTaken || std::exchange(entries_[i].taken, true)) continue;
      taken.push_back(entries_[i]);
      ++taken_;
    }
  }
  return taken;
}

}  // namespace cudacheck::report
