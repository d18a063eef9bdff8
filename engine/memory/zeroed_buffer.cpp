#include "engine/memory/zeroed_buffer.h"

#include <sys/mman.h>

#include <cstdlib>

namespace cudacheck::engine {
namespace {

// From here on a buffer has pages of its own, which go back to the system when it is freed.
constexpr uint64_t kOwnPages = 64 << 10;

}  // namespace

void* AllocateZeroed(uint64_t bytes) {
  if (bytes < kOwnPages) return std::calloc(bytes < 16 ? 16 : bytes, 1);
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return start == MAP_FAILED ? nullptr : start;
}

void FreeZeroed(void* start, uint64_t bytes) {
  if (bytes < kOwnPages) {
    std::free(start);
  } else {
    munmap(start, bytes);
  }
}

}  // namespace cudacheck::engine
