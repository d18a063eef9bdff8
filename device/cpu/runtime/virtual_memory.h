// The memory of cuMemCreate, and where it is mapped. A reservation of addresses is an allocation
// with bytes of its own, so mapping copies the memory's bytes there, and unmapping copies them
// back.
#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "base/range.h"
#include "device/cpu/runtime/handle_table.h"

namespace cudacheck::cpu::cudart {

struct PhysicalMemory {
  Range store;  // an allocation that the program does not see
  bool is_mapped = false, has_contents = false, is_released = false;
};

struct VirtualMemory {
  HandleTable<void*, PhysicalMemory> handles;
  std::map<Address, std::shared_ptr<PhysicalMemory>> mappings;
};

}  // namespace cudacheck::cpu::cudart
