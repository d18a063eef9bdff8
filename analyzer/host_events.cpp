#include "analyzer/host_events.h"

#include <algorithm>
#include <limits>

namespace cudacheck {
namespace {

uint64_t SaturatedMultiplyAdd(uint64_t a, uint64_t b, uint64_t c) {
  uint64_t result = 0;
  const bool overflow =
      __builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result);
  return overflow ? std::numeric_limits<uint64_t>::max() : result;
}

}  // namespace

uint64_t Shape::Bytes() const {
  return SaturatedMultiplyAdd(SaturatedMultiplyAdd(width, height, 0), depth, 0);
}

uint64_t Operand::Span(const Shape& shape) const {
  return SaturatedMultiplyAdd(shape.depth - 1, slice_pitch,
                              SaturatedMultiplyAdd(shape.height - 1, pitch, shape.width));
}

}  // namespace cudacheck
