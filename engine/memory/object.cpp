#include "engine/memory/object.h"

#include <algorithm>

namespace cudacheck::engine {
namespace {

// An object's bitmap lies behind its bytes, in the same buffer.
uint64_t DataBytes(const MemoryObject& object) { return RoundUp(object.range.size, 64); }

uint64_t BackingBytes(const MemoryObject& object, bool with_bitmap) {
  return DataBytes(object) + (with_bitmap ? 8 * ByteSet::WordsFor(object.range.size) : 0);
}

}  // namespace

bool MemoryObject::MakeBytes(bool with_bitmap) {
  data = static_cast<std::byte*>(AllocateZeroed(BackingBytes(*this, with_bitmap)));
  if (data != nullptr && with_bitmap)
    defined = ByteSet(reinterpret_cast<uint64_t*>(data + DataBytes(*this)));
  return data != nullptr;
}

void MemoryObject::DropBytes(bool has_bitmap) { FreeZeroed(data, BackingBytes(*this, has_bitmap)); }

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
  if (uint8_t* bits = defined_bits.IfPresent()) {
    for (uint64_t byte = offset; byte < std::min(offset + size, range.size); ++byte)
      std::atomic_ref(bits[byte]).store(0, std::memory_order_relaxed);
  }
  SetTaint(offset, size, taint);
}

void MemoryObject::DefineBits(uint64_t offset, uint32_t size, uint64_t bits, Taint taint) {
  if (!defined) return;
  uint8_t* const all = defined_bits.Get(range.size);
  for (uint64_t byte = offset; byte < std::min(offset + size, range.size); ++byte, bits >>= 8) {
    const uint8_t fresh = bits;
    if ((std::atomic_ref(all[byte]).fetch_or(fresh) | fresh) == 0xFF) Define(byte, 1);
  }
  if (taint.computed) SetTaint(offset, size, taint);
}

void MemoryObject::ForgetUndefined() {
  if (taints.IfPresent() != nullptr) taints.Release();
  if (defined_bits.IfPresent() == nullptr) return;
  defined_bits.Release();
  has_set_bits = has_cleared_bits = false;
}

void MemoryObject::SetTaint(uint64_t offset, uint64_t size, Taint taint) {
  if (!taint && taints.IfPresent() == nullptr) return;
  Taint* all = taints.Get(range.size / 4 + 1);
  for (uint64_t word = offset / 4; word <= (offset + size - 1) / 4; ++word) {
    std::atomic_ref(all[word]).store(taint, std::memory_order_relaxed);
  }
}

}  // namespace cudacheck::engine
