// One allocation or variable of the CPU device, with its bytes and shadows.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/device_set.h"
#include "engine/memory/byte_set.h"
#include "engine/memory/origin_table.h"
#include "engine/memory/zeroed_buffer.h"
#include "operations/device_events.h"
#include "operations/footprint.h"

namespace cudacheck::engine {

struct MemoryObject;

// What a pointer may reach: a whole object, or a pool block inside one.
struct Extent {
  Range range;
  MemoryObject* object = nullptr;
  std::atomic<bool> freed = false;
};

inline bool IsInOrAtEnd(Address pointer, const Extent& extent) {
  return pointer - extent.range.begin <= extent.range.size;
}

// See UnwrittenFields. Each set has a bit for each place within a line of 64 bytes.
struct FieldNotes {
  std::atomic<uint64_t> launch = 0;  // the serial for which they hold
  std::atomic<uint64_t> listed = 0, written = 0;
  std::atomic<uint64_t> without_listed = 0;  // written, and no read there is merely listed
};

// What the running launch notes about an object. It lies in the object, since every access needs
// it.
struct LaunchNotes {
  void Release() {
    shadow_chunks.Release();
    for (LazyArray<uint64_t>& bytes : touched) bytes.Release();
  }

  uint8_t uses = 0;  // a bit for each AccessKind that the kernel might make
  // See PointeeUses. They hold for the launch with this serial.
  uint8_t pointee_uses = 0;
  uint64_t pointee_launch = 0;
  uint64_t kept_apart_in = 0;  // the serial of a launch whose threads have their own bytes of it
  FieldNotes fields;
  LazyArray<uint64_t> shadow_chunks;                   // of the race check
  std::array<LazyArray<uint64_t>, kUseKinds> touched;  // of the footprint
};

struct MemoryObject : Extent {
  MemoryObject() { object = this; }

  // Gives it zeros, and a bitmap in which none is defined. False if there is no room.
  bool MakeBytes(bool with_bitmap);
  void DropBytes(bool has_bitmap);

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
  // For an atomic of `size` bytes, which defines the bits that are set in `bits` and leaves the
  // others as they are. Those that stay undefined get the taint.
  void DefineBits(uint64_t offset, uint32_t size, uint64_t bits, Taint taint);
  // Of a byte that is not in `defined`.
  uint8_t UndefinedBitsAt(uint64_t offset) const {
    uint8_t* all = defined_bits.IfPresent();
    return all != nullptr ? ~std::atomic_ref(all[offset]).load(std::memory_order_relaxed) : 0xFF;
  }
  // Drops all that is known of the undefined bytes.
  void ForgetUndefined();
  // Of an undefined byte. Empty if nothing was ever stored there.
  Taint TaintAt(uint64_t offset) const {
    Taint* all = taints.IfPresent();
    return all != nullptr ? std::atomic_ref(all[offset / 4]).load(std::memory_order_relaxed)
                          : Taint{};
  }

  std::byte* data = nullptr;
  // A bit for each byte, and how many bytes from the start are known to have theirs set. An object
  // whose definedness is not followed has no bitmap, and its prefix always covers it.
  ByteSet defined;
  std::atomic<uint64_t> defined_prefix = 0;
  MemoryKind kind = MemoryKind::kDevice;
  bool host_visible = false;
  bool is_mirror = false;  // see Mirrors
  bool has_pool_blocks = false;
  bool may_refuse_writes = false;   // a __constant__ variable, or registered read-only in some part
  uint64_t serial = 0;              // tells apart the objects that have had this address
  LazyArray<Taint> taints;          // one for each four bytes
  LazyArray<uint8_t> defined_bits;  // of each byte that is not in `defined`
  // Whether atomics have done so in unwritten words. If both, the program gives a value to every
  // bit that it cares about, and does not count on zeros.
  std::atomic<bool> has_set_bits = false, has_cleared_bits = false;
  LaunchNotes launch;
  DeviceSet hidden_from;  // to their kernels it is not there

 private:
  void SetTaint(uint64_t offset, uint64_t size, Taint taint);
};

}  // namespace cudacheck::engine
