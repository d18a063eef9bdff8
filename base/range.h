// Addresses, and stretches of them.
#pragma once

#include <cstdint>

namespace cudacheck {

using Address = uint64_t;

// No allocation, stack or global lies below this, so a smaller value is a null pointer plus an
// offset, or no pointer at all.
inline constexpr Address kLowestPointer = 1 << 16;

inline Address AddressOf(const void* pointer) { return reinterpret_cast<Address>(pointer); }
inline void* PointerTo(Address address) { return reinterpret_cast<void*>(address); }

struct Range {
  Address begin = 0;
  uint64_t size = 0;

  Address end() const { return begin + size; }
  bool Contains(Address address) const { return address - begin < size; }
  bool Overlaps(const Range& other) const { return begin < other.end() && other.begin < end(); }
  bool Contains(const Range& part) const {
    return part.begin - begin <= size && part.size <= end() - part.begin;
  }
  bool operator==(const Range&) const = default;
};

constexpr uint64_t RoundUp(uint64_t value, uint64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

}  // namespace cudacheck
