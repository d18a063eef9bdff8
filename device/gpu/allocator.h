// Allocations and frees on the real runtime: padding, and the quarantine of freed memory.
#pragma once

#include <cuda_runtime_api.h>

#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "device/device.h"
#include "device/gpu/driver.h"
#include "device/gpu/object_table.h"

namespace cudacheck::gpu {

// Identifies the thread's context for the process's life; 0 if it has none.
uint64_t CurrentContextId(const Driver& driver);

// Thread-safe. Its methods run inside the Call that they carry out; a CUresult travels as a
// cudaError_t, whose numbers for success and for lack of memory are the same.
class Allocator {
 public:
  using Original = absl::FunctionRef<cudaError_t()>;

  Allocator(const Driver& driver, ObjectTable& table, const DeviceContext& context);

  // `allocate` is given the size to ask for, and fills in `*result`.
  cudaError_t Allocate(void** result, Object object,
                       absl::FunctionRef<cudaError_t(size_t)> allocate);
  // Tries again with an empty quarantine if memory is short.
  cudaError_t WithRoom(Original allocate);
  void Track(Object object);

  // `on_host` tells cudaFreeHost from cudaFree.
  cudaError_t Free(Address base, bool on_host, Original free);
  cudaError_t FreeAsync(Address base, CUstream stream, Original free);

  // Returns whether there was anything in it.
  bool EmptyQuarantine();
  // The context is going, and takes its memory along.
  void ForgetContext(uint64_t context);

 private:
  struct Held {
    Object object;
    CUevent last_use = nullptr;  // of stream-ordered memory
  };

  bool CanHold(const Object& object) const;
  bool AwaitOwner(const Object& object) const;
  cudaError_t PassOn(Address base, Original free);
  void Release(const Held& held);
  void CheckHeadroom(uint64_t allocated);

  const Driver& driver_;
  ObjectTable& table_;
  DeviceObserver& observer_;
  const uint64_t budget_;
  std::atomic<bool> short_of_memory_ = false;
  std::atomic<uint64_t> allocated_since_check_ = 0;

  std::mutex mutex_;  // a leaf
  std::deque<Held> held_;
  uint64_t held_bytes_ = 0;
};

}  // namespace cudacheck::gpu
