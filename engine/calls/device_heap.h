// malloc and free in kernels. Each block is an object of its own.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>

#include "engine/memory/device_memory.h"

namespace cudacheck::engine {

class LaneCall;

// Thread-safe.
class DeviceHeap {
 public:
  // 0 if the heap is full.
  Address Allocate(const LaneCall& call, uint64_t size);
  void Free(const LaneCall& call, Address address);
  void Reset(DeviceMemory& memory);

 private:
  std::mutex mutex_;
  std::map<Address, uint64_t> sizes_;
  uint64_t used_ = 0;
};

}  // namespace cudacheck::engine
