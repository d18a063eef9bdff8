#include "engine/run/deferred_reductions.h"

#include <algorithm>
#include <atomic>
#include <bitset>
#include <span>
#include <utility>

#include "base/mutex.h"

namespace cudacheck::engine {
namespace {

// Only for speed: two batches that are applied at once make each other's compare-and-swap fail.
Mutex applying;

// Replaces the word by function(in) in one step, with its old value as in.a.
void UpdateAtomically(uint32_t& word, LaneFunction function, LaneOperands in) {
  const std::atomic_ref value(word);
  for (uint32_t old = value.load();;) {
    in.a = old;
    const uint32_t updated = function(in);
    if (updated == old || value.compare_exchange_weak(old, updated)) return;
  }
}

}  // namespace

DeferredReductions::Pending* DeferredReductions::PendingOf(MemoryObject& object) {
  constexpr size_t kMostObjects = 8;
  // The kernel may free a block of the heap before its batch is applied.
  if (object.range.size > kMostSummedBytes || object.kind == MemoryKind::kDeviceHeap)
    return nullptr;
  for (Pending& pending : std::span(pending_).first(used_)) {
    if (pending.object == &object) return &pending;
  }
  if (used_ == kMostObjects) return nullptr;
  if (used_ == pending_.size()) pending_.emplace_back();
  pending_[used_].object = &object;
  return &pending_[used_++];
}

bool DeferredReductions::AddToSums(Pending& pending, const AccessGroup& group,
                                   const uint32_t* operands) {
  if (pending.sums.empty()) {
    // Applying the sums takes a walk over the whole object, which a few atomics would not repay.
    const uint64_t words = pending.object->range.size / 4;
    if ((pending.summands += std::popcount(group.lanes)) < words / 8) return false;
    pending.sums.resize(words + 1);
  }
  uint32_t* const sums = pending.sums.data();
  for (const int lane : Lanes(group.lanes)) sums[group.offsets[lane] / 4] += operands[lane];
  return true;
}

void DeferredReductions::ApplySums(Pending& pending) {
  auto* const words = reinterpret_cast<uint32_t*>(pending.object->data);
  for (size_t word = 0; word < pending.sums.size(); ++word) {
    if (pending.sums[word] != 0) std::atomic_ref(words[word]).fetch_add(pending.sums[word]);
  }
  pending.sums.clear();
  pending.summands = 0;
}

[[gnu::noinline]] bool DeferredReductions::Add(Kind kind, const Op& op, Fold fold,
                                               const AccessGroup& group, const uint32_t* operands) {
  Pending* const pending = PendingOf(*group.object);
  if (pending == nullptr) return false;
  Pending& batch = *pending;
  const bool is_batched = kind == Kind::kBatched || kind == Kind::kFloatSum;
  if (batch.count != 0 &&
      (!is_batched || batch.op->function != op.function || batch.op->mode != op.mode)) {
    ApplyBatch(batch);
  }
  if (kind == Kind::kSum) return AddToSums(*pending, group, operands);
  ApplySums(*pending);
  if (kind == Kind::kImmediate || group.object->range.size > kMostBatchedBytes) return false;
  batch.op = &op;
  batch.fold = fold;
  batch.adds_floats = kind == Kind::kFloatSum;
  uint32_t count = batch.count;
  if (group.lanes == kAllLanes) {
    std::copy_n(operands, kLanes, &batch.operands[count]);
    for (int lane = 0; lane < kLanes; ++lane) batch.words[count + lane] = group.offsets[lane] / 4;
    count += kLanes;
  } else {
    for (const int lane : Lanes(group.lanes)) {
      batch.words[count] = group.offsets[lane] / 4;
      batch.operands[count++] = operands[lane];
    }
  }
  batch.count = count;
  if (count >= (batch.adds_floats ? kFloatBatch : kLargestBatch)) {
    ApplyBatch(batch);
  } else if (!batch.adds_floats &&
             count / kBatch != (count - std::popcount(group.lanes)) / kBatch &&
             applying.try_lock()) {
    ApplyLocked(batch);
    applying.unlock();
  }
  return true;
}

// Leaves those in the batch that have to be added one by one.
void DeferredReductions::ApplyFloatSums(Pending& batch) {
  auto* const words = reinterpret_cast<uint32_t*>(batch.object->data);
  const uint32_t size = batch.object->range.size / 4;
  auto& sums = batch.float_sums;
  for (uint32_t word = 0; word < size; ++word)
    sums[word] = FloatSum(std::atomic_ref(words[word]).load(std::memory_order_relaxed));
  for (uint32_t i = 0; i < batch.count; ++i) sums[batch.words[i]].Add(batch.operands[i]);

  std::bitset<kMostBatchedBytes / 4> is_left;
  {
    const MutexLock lock(applying);
    for (uint32_t word = 0; word < size; ++word) {
      const std::atomic_ref value(words[word]);
      uint32_t old = value.load();
      const std::optional<uint32_t> sum = sums[word].From(old);
      is_left[word] = !sum || (*sum != old && !value.compare_exchange_strong(old, *sum));
    }
  }
  const uint32_t count = std::exchange(batch.count, 0);
  if (is_left.none()) return;
  for (uint32_t i = 0; i < count; ++i) {
    batch.operands[batch.count] = batch.operands[i];
    batch.words[batch.count] = batch.words[i];
    batch.count += is_left[batch.words[i]];
  }
}

void DeferredReductions::ApplyBatch(Pending& batch) {
  if (batch.adds_floats && FloatSum::HaveOneSign(std::span(batch.operands).first(batch.count)))
    ApplyFloatSums(batch);
  if (batch.count == 0) return;
  const MutexLock lock(applying);
  ApplyLocked(batch);
}

void DeferredReductions::ApplyLocked(Pending& batch) {
  const Op& op = *batch.op;
  auto* const words = reinterpret_cast<uint32_t*>(batch.object->data);
  const uint32_t size = batch.object->range.size / 4;
  std::array<uint32_t, kMostBatchedBytes / 4> before, after;

  for (uint32_t word = 0; word < size; ++word) {
    before[word] = after[word] = std::atomic_ref(words[word]).load(std::memory_order_relaxed);
  }
  LaneOperands in{.mode = op.mode};
  batch.fold(op, std::span(batch.words).first(batch.count), batch.operands.data(), after.data());
  for (uint32_t word = 0; word < size; ++word) {
    if (before[word] == after[word] ||
        std::atomic_ref(words[word]).compare_exchange_strong(before[word], after[word])) {
      continue;
    }
    for (uint32_t i = 0; i < batch.count; ++i) {
      in.b = in.c = batch.operands[i];
      if (batch.words[i] == word) UpdateAtomically(words[word], op.function, in);
    }
  }

  batch.count = 0;
}

void DeferredReductions::Flush() {
  for (Pending& pending : std::span(pending_).first(used_)) {
    if (pending.count != 0) ApplyBatch(pending);
    ApplySums(pending);
  }
  used_ = 0;
}

}  // namespace cudacheck::engine
