// Arrays on the real runtime: the addresses by which the analyzer knows them, and the quarantine of
// freed ones. The driver would give a freed array's handle to the next one.
#pragma once

#include <deque>

#include "absl/container/flat_hash_map.h"
#include "base/mutex.h"
#include "device/device.h"
#include "device/gpu/driver.h"

namespace cudacheck::gpu {

// Thread-safe.
class Arrays {
 public:
  Arrays(const Driver& driver, const DeviceContext& context);

  // Gives an array that has just been made a range in which no real memory lies.
  void Add(Allocate& allocate);
  cudaError_t Free(Address handle, const Operation& operation, const Call& call);
  // Returns whether there was anything in it. `runtime` is the one that the program is calling.
  bool EmptyQuarantine(const Library& runtime);
  // The context is going, and takes its arrays along.
  void ForgetContext(uint64_t context);

  // Of any array, also one that the driver API made. Empty if its format is compressed, packed or
  // planar.
  std::optional<ArrayShape> ShapeOf(Address handle) const;

 private:
  struct Array {
    Address handle;
    Range range;
    bool is_mipmapped;
    uint64_t context;
    CUcontext context_handle;
  };

  void Release(const Array& array, const Library& runtime);

  const Driver& driver_;
  DeviceObserver& observer_;
  const uint64_t budget_;

  Mutex mutex_;  // a leaf
  Address next_address_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<Address, Array> live_ ABSL_GUARDED_BY(mutex_);
  std::deque<Array> held_ ABSL_GUARDED_BY(mutex_);
  uint64_t held_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace cudacheck::gpu
