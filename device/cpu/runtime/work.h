// What a stream or a graph can be given to do.
#pragma once

#include <cuda_runtime_api.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <variant>
#include <vector>

#include "operations/device_events.h"

namespace cudacheck::cpu::cudart {

struct Function;

inline void* PointerTo(Address address) { return reinterpret_cast<void*>(address); }

struct KernelWork {
  Function* function = nullptr;
  Launch launch;
  std::vector<std::byte> parameters;
  bool cooperative = false;
};

// A box of bytes. Flat memory is one row.
struct BoxSize {
  uint64_t width = 0, height = 1, depth = 1;

  bool IsEmpty() const { return width == 0 || height == 0 || depth == 0; }
};

// Where the rows of a box lie.
struct Rows {
  Address base = 0;
  uint64_t pitch = 0, slice_pitch = 0;

  Address At(uint64_t y, uint64_t z) const { return base + y * pitch + z * slice_pitch; }
  // From the first byte of a box that is not empty to its last. Too large a size saturates.
  Range Span(const BoxSize& extent) const {
    uint64_t rows, slices, size;
    bool overflows = __builtin_mul_overflow(extent.height - 1, pitch, &rows) ||
                     __builtin_mul_overflow(extent.depth - 1, slice_pitch, &slices) ||
                     __builtin_add_overflow(rows, slices, &size) ||
                     __builtin_add_overflow(size, extent.width, &size);
    return {base, overflows ? UINT64_MAX : size};
  }
};

struct CopyWork {
  Rows destination, source;
  BoxSize extent;
  cudaMemcpyKind kind = cudaMemcpyDefault;
  StackId stack = StackId::kNone;
  std::shared_ptr<std::vector<std::byte>> staged;  // owns the source, if that had to be saved
};

struct SetWork {
  Rows destination;
  BoxSize extent;
  uint32_t value = 0;
  uint32_t element_size = 1;
  StackId stack = StackId::kNone;
};

// One of the two functions is set.
struct HostWork {
  cudaHostFn_t function = nullptr;
  void* data = nullptr;
  cudaStreamCallback_t callback = nullptr;
  cudaStream_t stream = nullptr;
};

struct FreeWork {
  Address base = 0;
};

// Notes the time for an event.
struct StampWork {
  std::shared_ptr<std::chrono::steady_clock::time_point> time;
};

using Work = std::variant<KernelWork, CopyWork, SetWork, HostWork, FreeWork, StampWork>;

}  // namespace cudacheck::cpu::cudart
