#include "base/byte_runs.h"

#include <algorithm>
#include <numeric>

#include "base/assertion.h"

namespace cudacheck {

void ByteRuns::Append(Range range) {
  if (range.size == 0) return;
  if (!runs_.empty()) {
    Run& last = runs_.back();
    CHECK(range.begin >= last.end());
    if (range.begin == last.end()) {
      range = {range.begin - last.width, last.width + range.size};
      if (--last.count == 0) runs_.pop_back();
    } else if (range.size == last.width) {
      if (last.count == 1) last.stride = range.begin - last.begin;
      if (range == last.At(last.count)) return void(++last.count);
    }
  }
  runs_.push_back({range.begin, range.size});
}

void ByteRuns::AppendRows(Range first, uint64_t pitch, uint64_t rows) {
  CHECK(rows != 0);
  if (pitch <= first.size) return Append({first.begin, (rows - 1) * pitch + first.size});
  Append(first);
  if (rows > 1 && first.size != 0)
    runs_.push_back({first.begin + pitch, first.size, pitch, rows - 1});
}

Range ByteRuns::Hull() const {
  if (runs_.empty()) return {};
  return {runs_.front().begin, runs_.back().end() - runs_.front().begin};
}

bool ByteRuns::Covers(const ByteRuns& other) const {
  const bool is_one_stretch = runs_.size() == 1 && runs_[0].count == 1;
  return is_one_stretch ? Hull().Contains(other.Hull()) : runs_ == other.runs_;
}

uint64_t ByteRuns::Run::IndexAfter(Address address) const {
  if (address < begin + width) return 0;
  return count == 1 ? 1 : std::min(count, (address - begin - width) / stride + 1);
}

std::optional<Range> ByteRuns::Run::FirstOverlap(const Run& other) const {
  if (count > 1 && (other.count == 1 || other.stride > stride)) return other.FirstOverlap(*this);
  // After so many stretches the two patterns repeat. The first may lie partly before the other run.
  const uint64_t period = count == 1 ? 0 : other.stride / std::gcd(stride, other.stride);
  const uint64_t first = IndexAfter(other.begin);
  for (uint64_t index = first; index < count && index - first <= period; ++index) {
    const Range own = At(index);
    const uint64_t next = other.IndexAfter(own.begin);
    if (next == other.count) break;
    const Range theirs = other.At(next);
    if (!own.Overlaps(theirs)) continue;
    const Address from = std::max(own.begin, theirs.begin);
    return Range{from, std::min(own.end(), theirs.end()) - from};
  }
  return std::nullopt;
}

std::optional<Range> ByteRuns::FirstOverlap(const ByteRuns& other) const {
  if (!Hull().Overlaps(other.Hull())) return std::nullopt;
  const auto* own = runs_.begin();
  const auto* theirs = other.runs_.begin();
  while (own != runs_.end() && theirs != other.runs_.end()) {
    if (const std::optional<Range> overlap = own->FirstOverlap(*theirs)) return overlap;
    own->end() < theirs->end() ? ++own : ++theirs;
  }
  return std::nullopt;
}

}  // namespace cudacheck
