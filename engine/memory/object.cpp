#include "engine/memory/object.h"

namespace cudacheck::engine {

void MemoryObject::ExtendDefinedPrefix() {
  if (!defined) return;
  const uint64_t known = defined_prefix.load(std::memory_order_relaxed);
  defined_prefix.store(defined.FindAbsent(known, range.size), std::memory_order_relaxed);
}

void MemoryObject::Undefine(uint64_t offset, uint64_t size, Taint taint) {
  if (!defined || size == 0) return;
  uint64_t prefix = defined_prefix.load(std::memory_order_relaxed);
  while (offset < prefix && !defined_prefix.compare_exchange_weak(prefix, offset)) {
  }
  defined.Erase(offset, size);
  if (!taint && taints.IfPresent() == nullptr) return;
  Taint* all = taints.Get(range.size / 4 + 1);
  for (uint64_t word = offset / 4; word <= (offset + size - 1) / 4; ++word) {
    std::atomic_ref(all[word]).store(taint, std::memory_order_relaxed);
  }
}

}  // namespace cudacheck::engine
