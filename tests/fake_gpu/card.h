// One device of the fake GPU, with its primary context.
#pragma once

#include <cuda.h>

#include <set>

#include "tests/fake_gpu/queue.h"

namespace cudacheck::fake_gpu {

// A graph's allocation has its memory from the creation of its node on, whatever frees it.
enum class Lifetime { kContext, kPool, kGraph };

class Card {
 public:
  Card(int device, Scheduler& scheduler, Queue& queue);

  // Gives cudaErrorNotReady instead of stalling.
  void Poll(const std::function<void()>& wait);

  int device() const { return device_; }
  Hardware& hardware() { return hardware_; }
  Queue& queue() { return queue_; }

  CUcontext context() { return reinterpret_cast<CUcontext>(this); }
  void Activate() { is_active_ = true; }
  bool is_active() const { return is_active_; }
  uint64_t context_id() const { return context_id_; }
  size_t& Limit(int limit) { return limits_[limit]; }
  // The devices whose memory this one's kernels may use.
  std::set<int>& peers() { return peers_; }
  void Synchronize() { scheduler_.AwaitAll(device_); }
  void Reset();
  // Gives the status with which the work kills the context, if it does.
  cudaError_t Run(const Action& action);

  Address Allocate(size_t size, MemoryKind kind, Lifetime lifetime = Lifetime::kContext);
  Address AllocateAsync(size_t size, MemoryKind kind, cudaStream_t stream);
  // Whether it has the allocation, registration or variable that starts there.
  bool Owns(Address base) const;
  // These four work on any device's memory.
  void Free(Address base, const std::set<MemoryKind>& kinds);
  void FreeAsync(Address base, cudaStream_t stream);
  void Register(Range host);
  void Unregister(Address base);
  // Whether it is anything but the program's pageable memory.
  bool Knows(Address address) const { return hardware_.Find(address).has_value(); }
  bool IsHostVisible(Address address) const;
  size_t FreeBytes() { return kMemoryBytes - hardware_.memory().LiveBytes(); }
  size_t RegisteredBytes() const;

  // These check their arguments as the runtime does.
  Copy MakeCopy(Rows to, Rows from, cudaExtent extent, cudaMemcpyKind kind);
  Set MakeSet(Rows to, std::vector<uint8_t> element, cudaExtent extent);
  GraphFree MakeGraphFree(Address base) const;
  // A copy with pageable memory on one side, or from host to host, is done when this returns.
  void CopyAsync(Rows to, Rows from, cudaExtent extent, cudaMemcpyKind kind, cudaStream_t stream);

  Module& Load(std::vector<ptx::Module> code);
  void Unload(Module* module);
  const std::vector<std::shared_ptr<Module>>& modules() const { return modules_; }

 private:
  // The card that has a live allocation with this start.
  static Card& AllocatorOf(Address base);
  void CheckRows(Rows rows, cudaExtent extent) const;
  // Waits for the devices whose kernels can reach this memory of the card's.
  void AwaitUsers(Address base);
  // Its objects that another device's kernels cannot reach.
  std::set<Address> UnmappedOn(const Card& other) const;

  const int device_;
  Scheduler& scheduler_;
  Queue& queue_;
  Hardware hardware_;
  bool is_active_ = false;
  uint64_t context_id_;
  std::set<int> peers_;
  std::map<int, size_t> limits_{{cudaLimitStackSize, 1024}};
  std::map<Address, Lifetime> allocations_;
  std::set<Address> dying_;  // those of them whose free is in a stream
  std::map<Address, size_t> registered_;
  std::vector<std::shared_ptr<Module>> modules_;
};

// Handles are the addresses of the fake's own objects.
template <typename Object, typename Handle>
Object& From(Handle handle) {
  Require(handle != nullptr, cudaErrorInvalidResourceHandle);
  return *reinterpret_cast<Object*>(handle);
}

template <typename Handle, typename Object>
void Give(Handle* handle, Object* object) {
  Require(handle != nullptr);
  *handle = reinterpret_cast<Handle>(object);
}

// What a node of that type does.
template <typename Type>
Type& ActionOf(cudaGraphNode_t node) {
  Type* action = std::get_if<Type>(&From<Node>(node).action);
  Require(action != nullptr);
  return *action;
}

// The node of an executable graph that was made from the given one.
Node& InstanceOf(cudaGraphExec_t executable, cudaGraphNode_t node);

}  // namespace cudacheck::fake_gpu
