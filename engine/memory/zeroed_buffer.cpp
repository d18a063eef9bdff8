#include "engine/memory/zeroed_buffer.h"

#include <cstdlib>

#include "base/address_space.h"

namespace cudacheck::engine {
namespace {

// From here on a buffer has pages of its own, which go back to the system when it is freed.
constexpr uint64_t kOwnPages = 64 << 10;

}  // namespace

void* AllocateZeroed(uint64_t bytes) {
  return bytes < kOwnPages ? std::calloc(bytes < 16 ? 16 : bytes, 1) : MapApart(bytes);
}

void FreeZeroed(void* start, uint64_t bytes) {
  if (bytes < kOwnPages) {
    std::free(start);
  } else {
    Unmap({AddressOf(start), bytes});
  }
}

}  // namespace cudacheck::engine
