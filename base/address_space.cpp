#include "base/address_space.h"

#include <algorithm>
#include <atomic>
#include <cinttypes>
#include <cstdio>
#include <memory>

namespace cudacheck {

void* MapApart(uint64_t bytes) {
  constexpr uint64_t kPage = 4096;
  static constinit std::atomic<uint64_t> handed_out = 0;
  const uint64_t offset = handed_out.fetch_add(RoundUp(bytes, kPage)) % kOwnMappingAddresses.size;
  const int programs_errno = errno;
  void* start = mmap(PointerTo(kOwnMappingAddresses.begin + offset), bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  errno = programs_errno;
  return start != MAP_FAILED ? start : nullptr;
}

std::vector<Range> UnmappedRanges() {
  const std::unique_ptr<FILE, int (*)(FILE*)> maps(std::fopen("/proc/self/maps", "re"),
                                                   &std::fclose);
  std::vector<Range> gaps;
  Address free_from = kLowestPointer, begin = 0, end = 0;
  while (maps && std::fscanf(maps.get(), "%" SCNx64 "-%" SCNx64 "%*[^\n]", &begin, &end) == 2) {
    begin = std::min(begin, kUserAddressLimit);
    if (begin > free_from) gaps.push_back({free_from, begin - free_from});
    free_from = std::max(free_from, end);
  }
  return gaps;
}

}  // namespace cudacheck
