// Batches atomics whose results nobody reads, so that cores do not fight over a few counters.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/code/op.h"
#include "engine/run/access_group.h"
#include "engine/run/float_sum.h"

namespace cudacheck::engine {

// Only for objects that the kernel never reads. A batch is applied in order to a private copy and
// then swapped in, so the result is that of some order of the single atomics, also in floating
// point. Integers give one sum in any order, so each worker just adds up its own.
class DeferredReductions {
 public:
  enum class Kind : uint8_t { kImmediate, kBatched, kFloatSum, kSum };
  // Does to `values` what the op would, for each of the words with its operand.
  using Fold = void (*)(const Op& op, std::span<const uint16_t> words, const uint32_t* operands,
                        uint32_t* values);

  // False if the access is left to the caller. It then comes after all that have been deferred.
  bool Add(Kind kind, const Op& op, Fold fold, const AccessGroup& group, const uint32_t* operands);
  void Flush();

 private:
  static constexpr uint32_t kMostBatchedBytes = 4096, kMostSummedBytes = 512 << 10;
  // A worker that finds another applying a batch goes on with its own, up to the larger size.
  static constexpr uint32_t kBatch = 2048, kLargestBatch = 16384;
  // Floats are mostly added outside the lock, so their batches need not wait for it to be free.
  static constexpr uint32_t kFloatBatch = 8192;

  // What is deferred for one object: sums or a batch, but never both.
  struct Pending {
    MemoryObject* object = nullptr;
    uint64_t summands = 0;  // since the last atomic of another kind
    std::vector<uint32_t> sums;
    const Op* op = nullptr;
    Fold fold = nullptr;
    bool adds_floats = false;
    uint32_t count = 0;
    std::array<uint16_t, kLargestBatch + kLanes> words;
    std::array<uint32_t, kLargestBatch + kLanes> operands;
    std::array<FloatSum, kMostBatchedBytes / 4> float_sums;
  };

  Pending* PendingOf(MemoryObject& object);
  static bool AddToSums(Pending& pending, const AccessGroup& group, const uint32_t* operands);
  static void ApplySums(Pending& pending);
  static void ApplyFloatSums(Pending& batch);
  static void ApplyBatch(Pending& batch);
  static void ApplyLocked(Pending& batch);

  std::vector<Pending> pending_;
  size_t used_ = 0;
};

}  // namespace cudacheck::engine
