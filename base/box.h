// Rows and slices of bytes.
#pragma once

#include <cstdint>
#include <limits>

namespace cudacheck {

// a * b + c, or the largest number if that overflows. Programs pass absurd sizes, and a size that
// wrapped could look as if it fitted.
constexpr uint64_t SaturatedMultiplyAdd(uint64_t a, uint64_t b, uint64_t c = 0) {
  uint64_t result = 0;
  const bool overflows =
      __builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result);
  return overflows ? std::numeric_limits<uint64_t>::max() : result;
}

// Flat memory is one row.
struct Box {
  uint64_t width = 0;  // in bytes
  uint64_t height = 1, depth = 1;

  bool empty() const { return width == 0 || height == 0 || depth == 0; }
  bool flat() const { return height == 1 && depth == 1; }
  uint64_t Bytes() const {
    return SaturatedMultiplyAdd(SaturatedMultiplyAdd(width, height), depth);
  }

  template <typename Visit>
  void ForEachRow(Visit visit) const {
    for (uint64_t z = 0; z < depth; ++z) {
      for (uint64_t y = 0; y < height; ++y) visit(y, z);
    }
  }
};

}  // namespace cudacheck
