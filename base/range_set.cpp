#include "base/range_set.h"

#include <algorithm>

namespace cudacheck {

void RangeSet::Add(Range range) {
  if (range.size == 0) return;
  const auto first = std::ranges::lower_bound(ranges_, range.begin, {}, &Range::end);
  const auto last = std::ranges::upper_bound(first, ranges_.end(), range.end(), {}, &Range::begin);
  if (first == last) {
    ranges_.insert(first, range);
  } else {
    const Address begin = std::min(first->begin, range.begin);
    *first = {begin, std::max(std::prev(last)->end(), range.end()) - begin};
    ranges_.erase(first + 1, last);
  }
  if (ranges_.size() > kMostRanges) {
    ranges_ = {{ranges_.front().begin, ranges_.back().end() - ranges_.front().begin}};
  }
}

std::vector<Range> RangeSet::MissingFrom(Range range) const {
  std::vector<Range> missing;
  Address next = range.begin;
  for (auto held = std::ranges::upper_bound(ranges_, range.begin, {}, &Range::end);
       held != ranges_.end() && held->begin < range.end(); ++held) {
    if (held->begin > next) missing.push_back({next, held->begin - next});
    next = held->end();
  }
  if (next < range.end()) missing.push_back({next, range.end() - next});
  return missing;
}

void MergeRanges(std::vector<Range>& ranges) {
  std::ranges::sort(ranges, {}, &Range::begin);
  size_t kept = 0;
  for (const Range range : ranges) {
    if (kept != 0 && range.begin <= ranges[kept - 1].end()) {
      Range& last = ranges[kept - 1];
      last.size = std::max(last.end(), range.end()) - last.begin;
    } else {
      ranges[kept++] = range;
    }
  }
  ranges.resize(kept);
}

}  // namespace cudacheck
