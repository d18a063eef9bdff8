#include "analyzer/order/host_waits.h"

namespace cudacheck::order {
namespace {

enum class Residence : uint8_t { kDevice, kManaged, kPageLocked, kPageable };

// The driver takes up to so much pageable memory along with the command.
constexpr uint64_t kLargestInlineUpload = 64 << 10;

Residence ResidenceOf(const Place& place) {
  if (!place.IsCudaMemory()) return Residence::kPageable;
  if (place.allocation.kind == MemoryKind::kManaged) return Residence::kManaged;
  return place.allocation.IsHostMemory() ? Residence::kPageLocked : Residence::kDevice;
}

}  // namespace

bool IsDoneByHost(const Copy& copy, const Place& destination, const Place& source) {
  using enum Residence;
  const Residence to = ResidenceOf(destination), from = ResidenceOf(source);
  if (to == kDevice || from == kDevice) return false;
  return copy.kind == CopyKind::kHostToHost || to == kPageable ||
         (to == kPageLocked && from != kManaged);
}

HostWaits HostWaitsFor(const Copy& copy, const Place& destination, const Place& source,
                       bool is_synchronous) {
  using enum Residence;
  const Residence to = ResidenceOf(destination), from = ResidenceOf(source);
  if (is_synchronous) return to != kDevice || from != kDevice ? HostWaits::kForAll : HostWaits::kNo;
  if (to == kPageable || copy.reads_source_in_call || IsDoneByHost(copy, destination, source))
    return HostWaits::kForAll;
  // The call returns once the last piece is in the driver's own buffer.
  return from == kPageable && copy.box().Bytes() > kLargestInlineUpload ? HostWaits::kForEarlierWork
                                                                        : HostWaits::kNo;
}

HostWaits HostWaitsForFill(const Place& destination, bool is_synchronous) {
  return is_synchronous && ResidenceOf(destination) != Residence::kDevice ? HostWaits::kForAll
                                                                          : HostWaits::kNo;
}

}  // namespace cudacheck::order
