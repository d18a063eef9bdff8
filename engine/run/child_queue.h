// The work that kernels queue (dynamic parallelism). Children run once their parent has ended,
// which is one of the orders that CUDA allows.
#pragma once

#include <functional>
#include <map>
#include <string_view>
#include <vector>

#include "base/mutex.h"
#include "engine/code/kernel_code.h"
#include "engine/memory/device_memory.h"

namespace cudacheck::engine {

struct ChildWork {
  const KernelCode* kernel = nullptr;  // if null, `transfer` is the work
  Launch launch;
  std::vector<std::byte> parameters;
  std::function<void()> transfer;
  bool is_tail = false;
  uint64_t parent_block = 0;
};

// Thread-safe.
class ChildQueue {
 public:
  explicit ChildQueue(DeviceMemory& memory) : memory_(memory) {}

  // Counts a launch by this wave of the running grid's blocks, and gives the wave's total.
  uint64_t CountLaunch(uint64_t wave);
  // Gives the buffer that the parent fills with the arguments, or 0.
  Address Prepare(ChildWork child);
  // The child with its arguments. Empty if the buffer is none of Prepare's.
  std::optional<ChildWork> Collect(Address buffer);
  void Enqueue(ChildWork work);
  // A copy of the text in device memory.
  Address Intern(std::string_view text);

  // In the order in which they run.
  std::vector<ChildWork> Take();
  // Frees the buffers of children that were never launched.
  void Finish();

 private:
  DeviceMemory& memory_;
  Mutex mutex_;
  std::map<Address, ChildWork> prepared_ ABSL_GUARDED_BY(mutex_);
  std::multimap<uint64_t, Address> spare_buffers_ ABSL_GUARDED_BY(mutex_);  // by size
  std::vector<ChildWork> children_ ABSL_GUARDED_BY(mutex_);
  std::map<uint64_t, uint64_t> launches_by_wave_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string_view, Address> texts_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace cudacheck::engine
