// Where a pointer came from. A tag travels in a 64-bit register of its own, beside the pointer.
#pragma once

#include <cstdint>

#include "engine/memory/object.h"
#include "operations/device_events.h"

namespace cudacheck::engine {

// An 8-byte word of a launch's parameters, or the address of a variable.
struct PointerSource {
  Extent* extent = nullptr;  // null if it points at nothing that we know
  PointerOrigin origin;
};

// The low two bits are the strength. Only a binding tag decides the object that an access may
// reach; under any other the address does, and the tag at most explains a bad one.
class Tag {
 public:
  enum Strength : uint64_t { kNone, kHint, kBinding, kConflicting };

  constexpr explicit Tag(uint64_t bits = kNone) : bits_(bits) {}
  static Tag Of(const PointerSource* source) {
    return Tag(reinterpret_cast<uint64_t>(source) | kSource |
               (source->extent != nullptr ? kBinding : kHint));
  }
  static Tag Of(const Extent* loaded) { return Tag(reinterpret_cast<uint64_t>(loaded) | kBinding); }
  static Tag LoadedFrom(Address place) { return Tag(place << 16 >> 13 | kHint); }
  static Tag OfLocal(uint32_t offset, uint32_t size) {
    return Tag(kLocal | uint64_t{offset} << 35 | uint64_t{size} << 3 | kBinding);
  }

  // Of a + b and a - b. They take and give bits, to serve as vector instructions.
  static uint64_t OfSum(uint64_t a, uint64_t b) {
    const int64_t first = a & 3, second = b & 3;
    const uint64_t stronger = second > first ? b : a;
    return (first & second & kBinding) != 0 ? uint64_t{kConflicting} : stronger;
  }
  static uint64_t OfDifference(uint64_t a, uint64_t b) {
    const uint64_t of_pointers = a == b ? kNone : kConflicting;
    return (b & kBinding) != 0 ? of_pointers : a;
  }

  uint64_t bits() const { return bits_; }
  bool binds() const { return (bits_ & 3) == kBinding; }
  bool is_local() const { return (bits_ & kLocal) != 0; }

  const PointerSource* source() const {
    return (bits_ & kSource) != 0 ? reinterpret_cast<const PointerSource*>(bits_ & ~uint64_t{7})
                                  : nullptr;
  }
  // Of a tag that binds and is not local.
  Extent& extent() const {
    if ((bits_ & kSource) != 0)
      return *reinterpret_cast<PointerSource*>(bits_ & ~uint64_t{7})->extent;
    return *reinterpret_cast<Extent*>(bits_ & ~uint64_t{7});
  }
  // In offsets from the local window.
  Range local_range() const { return {(bits_ & ~kLocal) >> 35, bits_ >> 3 & 0xFFFF'FFFF}; }
  // 0 unless the tag was made by LoadedFrom.
  Address loaded_from() const { return (bits_ & 7) == kHint ? bits_ >> 3 : 0; }

 private:
  static constexpr uint64_t kSource = 4, kLocal = uint64_t{1} << 63;

  uint64_t bits_;
};

}  // namespace cudacheck::engine
