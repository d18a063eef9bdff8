// Allocations and frees on the real runtime: padding, and the quarantine of freed memory.
#pragma once

#include <cuda_runtime_api.h>

#include <atomic>
#include <cstdint>
#include <deque>

#include "base/mutex.h"
#include "device/device.h"
#include "device/gpu/driver.h"
#include "device/gpu/object_table.h"

namespace cudacheck::gpu {

// Thread-safe.
class Allocator {
 public:
  Allocator(const Driver& driver, ObjectTable& table, const DeviceContext& context);

  cudaError_t Allocate(Operation& operation, cudacheck::Allocate& allocate, const Call& call);
  cudaError_t Free(const Operation& operation, const cudacheck::Free& free, const Call& call);

  // Returns whether there was anything in it.
  bool EmptyQuarantine();
  // The context is going, and takes its memory along.
  void ForgetContext(uint64_t context);

 private:
  struct Held {
    Object object;
    CUevent last_use = nullptr;  // of stream-ordered memory
  };

  // Tries again with an empty quarantine if memory is short.
  cudaError_t WithRoom(const Operation& operation, const Call& call, Forward allocate);
  // These say whether the object is now in quarantine.
  bool Hold(const Object& object);
  bool HoldInStream(const Object& object, CUstream stream);
  bool CanProtect(MemoryKind kind) const;
  void Forget(Address base);
  void Release(const Held& held);
  void CheckHeadroom(uint64_t allocated);

  const Driver& driver_;
  ObjectTable& table_;
  DeviceObserver& observer_;
  SyncWatch& watch_;
  const uint64_t budget_;
  const bool has_several_devices_;
  std::atomic<bool> short_of_memory_ = false;
  std::atomic<uint64_t> allocated_since_check_ = 0;

  Mutex mutex_;  // a leaf
  std::deque<Held> held_ ABSL_GUARDED_BY(mutex_);
  uint64_t held_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace cudacheck::gpu
