// The CPU device's address space: objects, their bytes and their shadows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "analyzer/device_events.h"
#include "options/options.h"

namespace cudacheck::cpu {

struct ObjectView {
  Range range;
  MemoryKind kind = MemoryKind::kDevice;
  bool freed = false;
};

// Thread-safe, but the caller keeps changes away from a running kernel.
class DeviceMemory {
 public:
  static absl::StatusOr<std::unique_ptr<DeviceMemory>> Create(const Options& options,
                                                              DeviceObserver& observer);
  ~DeviceMemory();

  // Managed and pinned objects have whole pages, mapped for the host; the device reaches them
  // through a second mapping, so the caller may mprotect the first. All other kinds fault on the
  // host. Device and heap memory start undefined. Empty if there is no room.
  std::optional<Address> Allocate(uint64_t size, MemoryKind kind);
  // Gives the pages back at once. The address stays inaccessible, and known as freed, until the
  // observer is told of its release.
  void Free(Address base);

  // The program's own memory, under cudaHostRegister.
  void Attach(Range host);
  void Detach(Address base);

  void AddPoolBlock(Range block);
  void RemovePoolBlock(Address base);

  // The allocation, live or freed, that holds the byte. Pool blocks do not count.
  std::optional<ObjectView> Find(Address address) const;
  uint64_t LiveBytes() const;

  // Each range is inside one live object or is plain host memory. Definedness travels along.
  // Overlapping ranges behave as in memmove.
  void Copy(Address destination, Address source, uint64_t size);
  void Set(Address destination, uint8_t value, uint64_t size);

  Definedness DefinednessOf(Range range) const;
  void AssumeWritten(Range range);
};

}  // namespace cudacheck::cpu
