// Where a pointer came from. A tag travels in a 64-bit register of its own, beside the pointer.
#pragma once

#include <cstdint>

#include "engine/code/lanes.h"
#include "engine/memory/object.h"
#include "operations/device_events.h"

namespace cudacheck::engine {

// An 8-byte word of a launch's parameters, or the address of a variable.
struct PointerSource {
  Extent* extent = nullptr;  // null if it points at nothing that we know
  PointerOrigin origin;
};

// Only a binding tag decides which object an access may reach. Under any other the address does,
// and the tag at most explains a bad one. The low two bits are the strength, and the rest is one
// of:
// - a PointerSource*, if bit 2 is set;
// - an Extent*, for a pointer that was loaded from memory and points at a known object;
// - the address from which some other pointer was loaded, shifted up by three bits;
// - the offset and the size of a local array, if the top bit is set.
class Tag {
 public:
  enum Strength : uint64_t { kNone, kHint, kBinding, kConflicting };

  constexpr explicit Tag(uint64_t bits = kNone) : bits_(bits) {}
  static Tag Of(const PointerSource* source) {
    return Tag(reinterpret_cast<uint64_t>(source) | kSource |
               (source->extent != nullptr ? kBinding : kHint));
  }
  static Tag Of(const Extent* loaded) { return Tag(reinterpret_cast<uint64_t>(loaded) | kBinding); }
  static Tag LoadedFrom(Address place) { return Tag((place & LowBits(48)) << kFlagBits | kHint); }
  static Tag OfLocal(uint32_t offset, uint32_t size) {
    return Tag(kLocal | uint64_t{offset} << kLocalOffsetShift | uint64_t{size} << kFlagBits |
               kBinding);
  }

  // The tags of a + b and a - b. They work on the bare bits, so that they become vector code.
  static uint64_t OfSum(uint64_t a, uint64_t b) {
    const int64_t first = a & kStrength, second = b & kStrength;
    const uint64_t stronger = second > first ? b : a;
    return (first & second & kBinding) != 0 ? uint64_t{kConflicting} : stronger;
  }
  static uint64_t OfDifference(uint64_t a, uint64_t b) {
    const uint64_t of_pointers = a == b ? kNone : kConflicting;
    return (b & kBinding) != 0 ? of_pointers : a;
  }

  uint64_t bits() const { return bits_; }
  bool binds() const { return (bits_ & kStrength) == kBinding; }
  bool is_local() const { return (bits_ & kLocal) != 0; }

  const PointerSource* source() const {
    return (bits_ & kSource) != 0 ? reinterpret_cast<const PointerSource*>(bits_ & ~kFlags)
                                  : nullptr;
  }
  // Of a tag that binds and is not local.
  Extent& extent() const {
    if ((bits_ & kSource) != 0) return *reinterpret_cast<PointerSource*>(bits_ & ~kFlags)->extent;
    return *reinterpret_cast<Extent*>(bits_ & ~kFlags);
  }
  // In offsets from the local window.
  Range local_range() const {
    return {(bits_ & ~kLocal) >> kLocalOffsetShift, bits_ >> kFlagBits & 0xFFFF'FFFF};
  }
  // 0 unless the tag was made by LoadedFrom.
  Address loaded_from() const { return (bits_ & kFlags) == kHint ? bits_ >> kFlagBits : 0; }

 private:
  static constexpr int kFlagBits = 3, kLocalOffsetShift = kFlagBits + 32;
  static constexpr uint64_t kFlags = LowBits(kFlagBits), kStrength = 3;
  static constexpr uint64_t kSource = 4, kLocal = uint64_t{1} << 63;

  uint64_t bits_;
};

inline constexpr Row<uint64_t> kNoTags{};

}  // namespace cudacheck::engine
