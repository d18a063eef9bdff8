// Batches atomics whose results nobody reads, so that cores do not fight over a few counters.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <vector>

#include "engine/code/op.h"
#include "engine/run/access_group.h"

namespace cudacheck::engine {

// Replaces the value by function(in) in one step, with the old value as in.a, where it stays. Says
// whether the value changed.
template <typename T>
bool UpdateAtomically(T& place, LaneFunction function, LaneOperands& in) {
  const std::atomic_ref value(place);
  for (T old = value.load();;) {
    in.a = old;
    const T updated = function(in);
    if (updated == old) return false;
    if (value.compare_exchange_weak(old, updated)) return true;
  }
}

// A batch is applied in order to a private copy and then swapped in, so the result is that of some
// order of the single atomics, also in floating point. Only for objects that the kernel never
// reads.
class DeferredReductions {
 public:
  // False if the access is not worth deferring.
  bool Add(const Op& op, const AccessGroup& group, const uint32_t* operands);
  void Flush();

 private:
  static constexpr uint32_t kMostObjectBytes = 4096, kBatch = 4096;

  struct Batch {
    const Op* op = nullptr;
    MemoryObject* object = nullptr;
    uint32_t count = 0;
    std::array<uint16_t, kBatch + kLanes> words;
    std::array<uint32_t, kBatch + kLanes> operands;
  };

  static void Apply(Batch& batch);

  std::vector<Batch> batches_;
  size_t used_ = 0;
};

}  // namespace cudacheck::engine
