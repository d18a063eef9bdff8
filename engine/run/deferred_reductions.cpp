#include "engine/run/deferred_reductions.h"

#include <algorithm>
#include <atomic>
#include <span>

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
  if (batch.count != 0 &&
      (kind != Kind::kBatched || batch.op->function != op.function || batch.op->mode != op.mode)) {
    ApplyBatch(batch);
  }
  if (kind == Kind::kSum) return AddToSums(*pending, group, operands);
  ApplySums(*pending);
  if (kind == Kind::kImmediate || group.object->range.size > kMostBatchedBytes) return false;
  batch.op = &op;
  batch.fold = fold;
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
  if (count >= kLargestBatch) {
    ApplyBatch(batch);
  } else if (count / kBatch != (count - std::popcount(group.lanes)) / kBatch &&
             applying.try_lock()) {
    ApplyLocked(batch);
    applying.unlock();
  }
  return true;
}

void DeferredReductions::ApplyBatch(Pending& batch) {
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
