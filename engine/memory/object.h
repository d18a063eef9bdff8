// One allocation or variable of the CPU device, with its bytes and shadows.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "engine/memory/byte_set.h"
#include "engine/memory/origin_table.h"
#include "engine/memory/zeroed_buffer.h"
#include "operations/device_events.h"

namespace cudacheck::engine {

struct MemoryObject;

// What a pointer may reach: a whole object, or a pool block inside one.
struct Extent {
  Range range;
  MemoryObject* object = nullptr;
  std::atomic<bool> freed = false;
};

// Which bytes of an object the running kernel touched in one way.
struct TouchedBytes {
  LazyArray<uint64_t> words;
  std::atomic<uint64_t> begin = ~uint64_t{0}, end = 0;
};

struct MemoryObject : Extent {
  MemoryObject() { object = this; }

  // Whether `size` bytes are known to be defined without a look at the bitmap.
  bool InDefinedPrefix(uint64_t offset, uint64_t size) const {
    return offset + size <= defined_prefix.load(std::memory_order_relaxed);
  }
  // Not while another thread may call Undefine.
  void ExtendDefinedPrefix();
  void Define(uint64_t offset, uint64_t size) {
    if (!InDefinedPrefix(offset, size)) defined.Insert(offset, size);
  }
  void Undefine(uint64_t offset, uint64_t size, Taint taint);
  // Of an undefined byte. Empty if nothing was ever stored there.
  Taint TaintAt(uint64_t offset) const {
    Taint* all = taints.IfPresent();
    return all != nullptr ? std::atomic_ref(all[offset / 4]).load(std::memory_order_relaxed)
                          : Taint{};
  }

  std::byte* data = nullptr;
  // Without a bitmap, the prefix covers the object for good.
  ByteSet defined;
  std::atomic<uint64_t> defined_prefix = 0;
  MemoryKind kind = MemoryKind::kDevice;
  bool host_visible = false;
  bool has_pool_blocks = false;
  bool may_refuse_writes = false;  // a __constant__ variable, or registered read-only in some part
  uint8_t launch_uses = 0;         // the engine's: how the running kernel uses the object
  uint64_t serial = 0;             // tells apart the objects that have had this address

  LazyArray<Taint> taints;          // one for each four bytes
  LazyArray<uint64_t> race_chunks;  // the engine's
  TouchedBytes touched[2];          // the engine's: read and written, if host_visible
};

}  // namespace cudacheck::engine
