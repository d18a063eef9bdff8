// What a pointer points to.
#pragma once

#include <cstdint>

#include "analyzer/allocation.h"
#include "analyzer/surroundings.h"
#include "operations/device_facts.h"

namespace cudacheck {

class ShadowMap;

struct Place {
  enum class Kind : uint8_t {
    kNull,
    kAllocation,  // inside one, or a little outside
    kStandIn,
    kForeign,  // CUDA memory that the shadow map does not know; only allocation.kind is set
    kHost,
    kWild,
  };
  Kind kind = Kind::kHost;
  Address address = 0;
  Allocation allocation;
  StandIn stand_in;

  bool known() const { return kind == Kind::kAllocation; }
  bool IsCudaMemory() const { return known() || kind == Kind::kForeign; }
  bool StartsUnwritten() const {
    return known() && !allocation.library_owned && !allocation.IsHostMemory() &&
           (allocation.kind == MemoryKind::kDevice || allocation.kind == MemoryKind::kPoolBlock);
  }
  int64_t offset() const { return static_cast<int64_t>(address - allocation.range.begin); }
};

class Locator {
 public:
  // Without a device, memory that only the device knows is taken for wild.
  Locator(const ShadowMap& map, Surroundings& surroundings, DeviceFacts* device)
      : map_(map), surroundings_(surroundings), device_(device) {}

  // Takes an unknown pointer for host memory, which costs no system or driver call.
  Place LocateInMap(Address address) const;
  // The handle of an array gives the start of its allocation.
  Place Locate(Address address) const;
  // The device address of a symbol as the *Symbol calls take it; kWild if it is none. Without
  // a device, it is that on the one which has loaded the variable last.
  Place LocateSymbol(Address symbol, std::optional<int> device = std::nullopt) const;
  // What the pointer stored in host memory at `address` points to; kWild if none can be read.
  Place LocateStoredAt(Address address) const;
  // The marked pool block that a place lies in, else the place as it is.
  Place NarrowToPoolBlock(Place place) const;

 private:
  std::optional<MemoryKind> ForeignKind(Address address) const;
  bool IsStale(const Allocation& allocation, Address address) const;

  const ShadowMap& map_;
  Surroundings& surroundings_;
  DeviceFacts* device_;
};

}  // namespace cudacheck
