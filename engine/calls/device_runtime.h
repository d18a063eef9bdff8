// The runtime API inside kernels (dynamic parallelism). Children run once their parent has ended,
// which is one of the orders that CUDA allows.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string_view>
#include <vector>

#include "engine/code/kernel_code.h"

namespace cudacheck::engine {

class LaneCall;

// Null if the name is none of the device runtime's.
SystemCall FindDeviceRuntimeCall(std::string_view name);

struct ChildWork {
  const KernelCode* kernel = nullptr;  // if null, `transfer` is the work
  Launch launch;
  std::vector<std::byte> parameters;
  std::function<void()> transfer;
  bool is_tail = false;
  uint64_t parent_block = 0;
};

// Thread-safe.
class DeviceRuntime {
 public:
  // Gives the buffer that the parent fills with the arguments, or 0.
  Address Prepare(DeviceMemory& memory, ChildWork child);
  // False if the buffer is none of Prepare's.
  bool Launch(const LaneCall& call, Address buffer, uint64_t stream);
  void Enqueue(const LaneCall& call, ChildWork work, uint64_t stream);
  // A copy of the text in device memory.
  Address Intern(DeviceMemory& memory, std::string_view text);

  // In the order in which they run.
  std::vector<ChildWork> TakeChildren();
  void Finish(DeviceMemory& memory);

 private:
  std::mutex mutex_;
  std::map<Address, ChildWork> prepared_;
  std::multimap<uint64_t, Address> spare_buffers_;  // by size
  std::vector<ChildWork> children_;
  std::map<std::string_view, Address> texts_;
};

}  // namespace cudacheck::engine
