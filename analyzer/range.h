// Addresses, and stretches of them.
#pragma once

#include <cstdint>

namespace cudacheck {

using Address = uint64_t;

struct Range {
  Address begin = 0;
  uint64_t size = 0;

  Address end() const { return begin + size; }
  bool Contains(Address address) const { return address - begin < size; }
  bool Overlaps(const Range& other) const { return begin < other.end() && other.begin < end(); }
  bool operator==(const Range&) const = default;
};

constexpr uint64_t RoundUp(uint64_t value, uint64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

}  // namespace cudacheck
