// The memory that the program allocated or registered through the runtime.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/device_set.h"
#include "device/cpu/runtime/current_device.h"
#include "device/watch/sync_watch.h"
#include "engine/code/program.h"
#include "engine/memory/device_memory.h"
#include "operations/operation.h"

namespace cudacheck::cpu::cudart {

struct Pool {
  MemoryKind kind = MemoryKind::kDevice;
  int device = 0;
  DeviceSet shared_with;  // by cudaMemPoolSetAccess
  // Indexed by cudaMemPoolAttr. The three that allow the reuse of memory start switched on.
  uint64_t attributes[cudaMemPoolAttrUsedMemHigh + 1] = {0, 1, 1, 1};
};

struct Allocation {
  uint64_t size = 0;
  MemoryKind kind = MemoryKind::kDevice;
  unsigned flags = 0;  // of cudaHostAlloc or cudaHostRegister
  std::shared_ptr<Pool> pool;
  Owner owner = Owner::kContext;
  int device = 0;         // that holds it, or for host and managed memory the one that was current
  DeviceSet shared_with;  // of a graph's memory, or of a reservation

  CUcontext context = ChoiceOfThread().context;
  bool is_reservation = false;  // it takes none of the card's memory

  // A graph's memory keeps its object while a node can allocate it again. To the engine it is one
  // pool block, which is marked freed in between.
  bool mapped = true;  // as of the latest call; the work that changes it may still be queued
  std::weak_ptr<void> nodes;
  cudaGraph_t freed_in = nullptr;  // the latest graph to get a node that frees it
};

// What cudaMemAdvise and cudaMemPrefetchAsync said, kept for a managed allocation as a whole.
struct Advice {
  int read_mostly = 0;
  int preferred_location = cudaInvalidDeviceId;
  int last_prefetch = cudaInvalidDeviceId;
  DeviceSet accessed_by;
  bool accessed_by_host = false;
};

// The caller holds the runtime's lock, and changes nothing while a kernel runs.
class Allocations {
 public:
  Allocations(engine::DeviceMemory& memory, SyncWatch& watch, int devices)
      : memory_(memory), watch_(watch), cards_(devices) {}

  std::optional<Address> Allocate(Allocation allocation);
  // False if part of the range is registered already.
  bool Register(Range range, unsigned flags, int device);
  // Also unregisters. Does nothing if no allocation starts at `base`.
  void Free(Address base);
  void FreeContextsMemory(int device);
  void FreeMemoryOf(CUcontext context);
  // What is not mapped, and has no node left to map it.
  std::vector<Address> UnusedGraphMemory() const;

  // A module's variables are the engine's to allocate and free.
  void AddVariable(const engine::ProgramVariable& variable, int device);
  void RemoveVariable(Address base) { variables_.erase(base); }

  // Whether kernels on `device` may use what `peer` has allocated, other than from pools.
  bool HasPeerAccess(int device, int peer) const { return cards_[peer].open_to.Has(device); }
  void SetPeerAccess(int device, int peer, bool enabled);
  // In both directions.
  void EndPeerAccess(int device);
  // Tells the engine anew which cards reach what. It must follow a change of a pool's access.
  void UpdateAccess();
  // The cards whose kernels can use it.
  DeviceSet UsersOf(const Allocation& allocation) const;
  // Of the live object that starts there.
  int DeviceOf(Address base) const;

  Allocation* StartingAt(Address base);
  Advice& AdviceFor(Address base) { return advice_[base]; }

  // The live object that holds the byte, variables included; empty for pageable memory.
  std::optional<engine::ObjectView> ObjectAt(Address address) const;

  // What the host has changed between a managed or pinned allocation's end and that of its last
  // page, where no fault can show it. Needs no lock.
  std::optional<Range> WrittenBehind(Range allocation) const;

  uint64_t FreeBytes(int device) const;

  // For a managed or pinned object, which has its pages to itself.
  void Watch(Range object);

 private:
  struct CardMemory {
    uint64_t used_bytes = 0;
    DeviceSet open_to;  // the cards that have peer access to it
  };

  DeviceSet AllCards() const { return DeviceSet::First(static_cast<int>(cards_.size())); }
  void FreeEach(absl::FunctionRef<bool(const Allocation&)> goes);
  void ShowToUsers(Address base, const Allocation& allocation);

  engine::DeviceMemory& memory_;
  SyncWatch& watch_;
  absl::flat_hash_map<Address, Allocation> live_;
  absl::flat_hash_map<Address, Advice> advice_;
  std::map<Address, Address> registered_;  // begin to end
  std::set<Address> of_graphs_;
  absl::flat_hash_map<Address, Allocation> variables_;
  std::vector<CardMemory> cards_;
};

}  // namespace cudacheck::cpu::cudart
