// An exact set of bytes that stays small for regular patterns, such as the rows of a pitched copy
// or every other element of an array.
#pragma once

#include <cstdint>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "base/range.h"

namespace cudacheck {

class ByteRuns {
 public:
  ByteRuns() = default;
  explicit ByteRuns(Range range) { Append(range); }

  // Bytes are added in the order of their addresses: none lies before the end of the set.
  void Append(Range range);
  void AppendRows(Range first, uint64_t pitch, uint64_t rows);

  bool empty() const { return runs_.empty(); }
  // What the set costs to keep.
  size_t runs() const { return runs_.size(); }
  // From the first byte to the last.
  Range Hull() const;
  // It may say no for two different patterns of which one does hold the other.
  bool Covers(const ByteRuns& other) const;
  // The first stretch of bytes that are in both sets.
  std::optional<Range> FirstOverlap(const ByteRuns& other) const;

  // Calls `visit(range)` for each stretch, in order, while that returns true. False if it did not.
  template <typename Visit>
  bool ForEachRange(Visit visit) const {
    for (const Run& run : runs_) {
      for (uint64_t i = 0; i < run.count; ++i) {
        if (!visit(run.At(i))) return false;
      }
    }
    return true;
  }

 private:
  // Stretches of one width at equal distances, with gaps between them.
  struct Run {
    Address begin = 0;
    uint64_t width = 0, stride = 0, count = 1;

    Range At(uint64_t index) const { return {begin + index * stride, width}; }
    Address end() const { return At(count - 1).end(); }
    // Of the first stretch that ends after the address; `count` if none does.
    uint64_t IndexAfter(Address address) const;
    std::optional<Range> FirstOverlap(const Run& other) const;
    bool operator==(const Run&) const = default;
  };

  absl::InlinedVector<Run, 1> runs_;  // each ends before the next begins
};

}  // namespace cudacheck
