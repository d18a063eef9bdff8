// The mask that bitmaps, lanes and narrow values all need.
#pragma once

#include <cstdint>

namespace cudacheck::engine {

constexpr uint64_t LowBits(uint64_t count) {
  return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

}  // namespace cudacheck::engine
