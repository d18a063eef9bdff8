// The lanes of one access that reach the same object, in bounds and aligned.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "engine/code/lanes.h"
#include "engine/memory/object.h"

namespace cudacheck::engine {

// How the addresses of a whole warp lie within each half. In a block that is 16 threads wide, the
// halves are two rows.
enum class Halves : uint8_t { kScattered, kContiguous, kUniform };
inline constexpr int kHalfWarp = kLanes / 2;

struct AccessGroup {
  std::byte* At(int lane) const { return object->data + offsets[lane]; }

  void InsertInto(ByteSet set) const {
    if (contiguous) return set.Insert(offsets[0], kLanes * bytes, space == Space::kShared);
    uint64_t word = 0, bits = 0;
    for (const int lane : Lanes(lanes)) {
      if (offsets[lane] / 64 != word) {
        set.InsertBits(word, bits, space == Space::kShared);
        word = offsets[lane] / 64;
        bits = 0;
      }
      bits |= LowBits(bytes) << offsets[lane] % 64;
    }
    set.InsertBits(word, bits, space == Space::kShared);
  }

  Row<uint64_t> offsets;  // from the object's start, or the local window's
  MemoryObject* object;   // null in local memory
  Space space;
  LaneMask lanes;
  uint32_t bytes;   // of each lane
  bool contiguous;  // all 32 lanes, one after the other
  Halves halves;
};

// The bytes that each lane of a store writes.
struct Payload {
  const std::byte* Of(int lane) const { return first + lane * stride; }

  const std::byte* first;
  uint32_t stride;
};

// As memcpy, but a lane's naturally aligned value is never torn and no call is made.
[[gnu::always_inline]] inline void CopyElement(std::byte* to, const std::byte* from,
                                               uint32_t bytes) {
  switch (bytes) {
    case 1:
      return void(std::memcpy(to, from, 1));
    case 2:
      return void(std::memcpy(to, from, 2));
    case 4:
      return void(std::memcpy(to, from, 4));
    case 8:
      return void(std::memcpy(to, from, 8));
    case 16:
      return void(std::memcpy(to, from, 16));
    default:
      return void(std::memcpy(to, from, 32));
  }
}

[[gnu::always_inline]] inline bool SameElement(const std::byte* a, const std::byte* b,
                                               uint32_t bytes) {
  switch (bytes) {
    case 1:
      return *a == *b;
    case 2:
      return std::memcmp(a, b, 2) == 0;
    case 4:
      return std::memcmp(a, b, 4) == 0;
    case 8:
      return std::memcmp(a, b, 8) == 0;
    case 16:
      return std::memcmp(a, b, 16) == 0;
    default:
      return std::memcmp(a, b, 32) == 0;
  }
}

[[gnu::always_inline]] inline void Commit(const AccessGroup& group, const Payload& payload) {
  if (group.contiguous && payload.stride == group.bytes) {
    for (uint32_t done = 0; done < kLanes * group.bytes; done += 32) {
      std::memcpy(group.At(0) + done, payload.first + done, 32);
    }
  } else if (std::byte* const data = group.object->data; group.bytes == 4) {
    for (const int lane : Lanes(group.lanes)) {
      std::memcpy(data + group.offsets[lane], payload.Of(lane), 4);
    }
  } else {
    for (const int lane : Lanes(group.lanes)) {
      CopyElement(data + group.offsets[lane], payload.Of(lane), group.bytes);
    }
  }
}

}  // namespace cudacheck::engine
