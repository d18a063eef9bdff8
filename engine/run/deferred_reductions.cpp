#include "engine/run/deferred_reductions.h"

#include <algorithm>
#include <atomic>
#include <span>

namespace cudacheck::engine {
namespace {

// Only for speed: two batches that are applied at once make each other's compare-and-swap fail.
std::atomic_flag applying;

}  // namespace

bool DeferredReductions::Add(const Op& op, const AccessGroup& group, const uint32_t* operands) {
  constexpr size_t kMostBatches = 8;
  // The kernel may free a block of the heap before its batch is applied.
  if (group.object->range.size > kMostObjectBytes || group.object->kind == MemoryKind::kDeviceHeap)
    return false;
  const auto used = std::span(batches_).first(used_);
  const size_t index = std::ranges::find(used, group.object, &Batch::object) - used.begin();
  if (index == used_) {
    if (used_ == kMostBatches) return false;
    if (used_++ == batches_.size()) batches_.emplace_back();
    batches_[index].object = group.object;
    batches_[index].op = &op;
  }
  Batch& batch = batches_[index];
  if (batch.op->function != op.function || batch.op->mode != op.mode) Apply(batch);
  batch.op = &op;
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
  if (count >= kBatch) Apply(batch);
  return true;
}

void DeferredReductions::Apply(Batch& batch) {
  const Op& op = *batch.op;
  auto* const words = reinterpret_cast<uint32_t*>(batch.object->data);
  const uint32_t size = batch.object->range.size / 4;
  std::array<uint32_t, kMostObjectBytes / 4> before, after;

  constexpr int kMostTries = 100'000;  // the holder may have lost its core
  bool locked = false;
  for (int tries = 0; tries < kMostTries && !locked; ++tries) {
    locked = !applying.test(std::memory_order_relaxed) && !applying.test_and_set();
  }
  for (uint32_t word = 0; word < size; ++word) {
    before[word] = after[word] = std::atomic_ref(words[word]).load(std::memory_order_relaxed);
  }
  LaneOperands in{.mode = op.mode};
  for (uint32_t i = 0; i < batch.count; ++i) {
    in.a = after[batch.words[i]];
    in.b = in.c = batch.operands[i];
    after[batch.words[i]] = op.function(in);
  }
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
  if (locked) applying.clear();
  batch.count = 0;
}

void DeferredReductions::Flush() {
  for (Batch& batch : std::span(batches_).first(used_)) Apply(batch);
  used_ = 0;
}

}  // namespace cudacheck::engine
