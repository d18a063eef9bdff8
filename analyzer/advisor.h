// advice=1: where the program spends time on copies and allocations that it could spare.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "analyzer/allocation.h"
#include "analyzer/finding.h"
#include "base/mutex.h"

namespace cudacheck {

// Thread-safe. Its lock is a leaf.
class Advisor {
 public:
  struct HostTransfer {
    StackId stack = StackId::kNone;
    bool upload = false;
    uint64_t bytes = 0;
    uint64_t allocation = 0;  // the device side's id
    Range device;
    Address host = 0;
    uint64_t fingerprint = 0;  // of an upload's data; 0 if there is none
  };

  void OnAllocation(const Allocation& allocation);
  void OnFree(uint64_t id);
  void OnTransfer(const HostTransfer& transfer);
  void OnUse(uint64_t id, AccessKind use);
  // Any allocation may have changed, as by a kernel that writes through stored pointers.
  void OnUnknownChange();

  std::vector<Finding> Findings();

 private:
  struct Tally {
    uint64_t count = 0, bytes = 0;
    void Add(uint64_t size) {
      ++count;
      bytes += size;
    }
  };
  struct Site {
    Tally transfers, redundant, small, sequential, unused;
    uint64_t live = 0;
  };
  struct Buffer {
    StackId allocated = StackId::kNone;
    uint64_t size = 0;
    bool on_device = false, used = false;
    bool overlapped = false;  // another from the same place was live when it was made
    HostTransfer last;        // stale once the device has changed the buffer
    uint64_t unknown_changes_at_last = 0;
  };

  Finding Traffic() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Mutex mutex_;
  std::map<StackId, Site> sites_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<uint64_t, Buffer> buffers_ ABSL_GUARDED_BY(mutex_);
  Tally uploads_ ABSL_GUARDED_BY(mutex_), downloads_ ABSL_GUARDED_BY(mutex_);
  uint64_t device_bytes_ ABSL_GUARDED_BY(mutex_) = 0, peak_device_bytes_
                                                      ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t unknown_changes_ ABSL_GUARDED_BY(mutex_) = 0;
  StackId peak_stack_ ABSL_GUARDED_BY(mutex_) = StackId::kNone;
};

}  // namespace cudacheck
