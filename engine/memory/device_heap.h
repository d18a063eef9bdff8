// The heap of malloc and free in kernels. Each block is an object of its own.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>

#include "engine/memory/device_memory.h"

namespace cudacheck::engine {

// Thread-safe.
class DeviceHeap {
 public:
  explicit DeviceHeap(DeviceMemory& memory) : memory_(memory) {}

  // 0 if the heap would grow past `capacity`.
  Address Allocate(uint64_t size, uint64_t capacity);
  // Ignores an address that is no live block's.
  void Free(Address address);
  void Reset();

 private:
  DeviceMemory& memory_;
  std::mutex mutex_;
  std::map<Address, uint64_t> sizes_;
  uint64_t used_ = 0;
};

}  // namespace cudacheck::engine
