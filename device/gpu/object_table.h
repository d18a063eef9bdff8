// The objects that kernels may touch, as the GPU device knows them.
#pragma once

#include <cuda.h>

#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "base/device_set.h"
#include "base/mutex.h"
#include "device/gpu/instrument/layout.h"
#include "operations/device_events.h"

namespace cudacheck::gpu {

struct Object {
  Range range;
  MemoryKind kind = MemoryKind::kDevice;
  bool padded = false;
  bool stream_ordered = false;  // from a memory pool
  bool unbounded = false;       // it may go without our knowing, so accesses are not judged
  bool is_freed = false;
  uint32_t padding_cost = 0;     // device memory that the padding takes
  uint32_t born = 0, freed = 0;  // launch numbers; see TableEntry
  uint64_t context = 0;
  CUcontext context_handle = nullptr;
  std::optional<int> device;  // empty for memory that all devices can reach
};

// Thread-safe. Its lock is a leaf.
class ObjectTable {
 public:
  uint32_t NextLaunch() { return launches_.fetch_add(1, std::memory_order_relaxed); }

  // Whatever it overlaps is forgotten. A pool block only displaces pool blocks.
  void Add(Object object);
  // These concern the allocation that starts at the address. The first returns it as it was.
  std::optional<Object> MarkFreed(Address base);
  void Remove(Address base);
  void MarkBlockFreed(Address base);
  // Stream-ordered memory stays. Gives what goes.
  std::vector<Range> RemoveContext(uint64_t context);

  // Kernels are not told of another device's memory unless they are known to have access. They then
  // probe it like any unknown address, so the GPU itself decides whether the access is legal.
  void SetPeerAccess(int device, int peer, bool enabled);
  void ForgetPeersOf(int device);
  bool IsHiddenFrom(int device, Address pointer) const;

  // As the device's own look-up answers, for a launch that is made now.
  std::optional<ObjectBounds> BoundsOf(Address pointer) const;
  // The allocation that holds the byte, or that ends just before it.
  std::optional<Object> AllocationAt(Address pointer) const;
  // Whether the address lies in a page of the GPU from which the driver has cut an allocation.
  bool SharesPageWithAllocation(Address address) const;
  uint64_t padding_bytes() const { return padding_bytes_.load(std::memory_order_relaxed); }

  // It changes whenever a snapshot would.
  uint64_t version() const { return version_.load(std::memory_order_acquire); }
  // Where snapshots may differ from those of that version; empty if that is no longer known.
  std::optional<std::vector<Range>> ChangesSince(uint64_t version) const;
  // Everything that a snapshot can have an entry for.
  std::vector<Range> Extents() const;
  // The entries that answer for pointers in the range, of which none starts before it.
  std::vector<TableEntry> Snapshot(int device, Range range) const;

 private:
  using Map = absl::btree_map<Address, Object>;

  static Range WholeBuffer(const Map& map, Map::const_iterator object);
  static ObjectBounds Describe(const Map& map, Map::const_iterator object);
  static Map::const_iterator Holding(const Map& map, Address pointer);
  bool IsHiddenFrom(int device, const Object& object) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Erase(Map& map, Range range) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Reindex(const Map& map, Map::const_iterator object) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::optional<Object> MarkFreed(Map& map, Address base) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void NoteChange(const Map& map, Map::const_iterator object) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void NoteChangeOfAll() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  mutable Mutex mutex_;
  Map allocations_ ABSL_GUARDED_BY(mutex_), blocks_ ABSL_GUARDED_BY(mutex_);
  // Most arguments are an allocation's start, and a walk down the tree misses the cache at each
  // level.
  absl::flat_hash_map<Address, ObjectBounds> by_base_ ABSL_GUARDED_BY(mutex_);
  // For each device, those whose memory it may access.
  absl::flat_hash_map<int, DeviceSet> peers_ ABSL_GUARDED_BY(mutex_);
  std::vector<Range> changes_ ABSL_GUARDED_BY(mutex_);  // one for each of the latest versions
  std::atomic<DeviceSet> owners_;                       // the devices that have had objects
  std::atomic<uint32_t> launches_ = 0;
  std::atomic<uint64_t> version_ = 1, padding_bytes_ = 0;
};

}  // namespace cudacheck::gpu
