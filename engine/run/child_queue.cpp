#include "engine/run/child_queue.h"

#include <algorithm>
#include <utility>

namespace cudacheck::engine {
namespace {

uint64_t BufferBytes(const ChildWork& child) { return child.kernel->parameter_bytes + 8; }

}  // namespace

uint64_t ChildQueue::CountLaunch(uint64_t wave) {
  const MutexLock lock(mutex_);
  return ++launches_by_wave_[wave];
}

Address ChildQueue::Prepare(ChildWork child) {
  const MutexLock lock(mutex_);
  const auto spare = spare_buffers_.extract(BufferBytes(child));
  const Address buffer =
      spare ? spare.mapped()
            : memory_.Allocate(BufferBytes(child), MemoryKind::kGlobalVariable).value_or(0);
  if (buffer != 0) prepared_[buffer] = std::move(child);
  return buffer;
}

std::optional<ChildWork> ChildQueue::Collect(Address buffer) {
  const MutexLock lock(mutex_);
  auto prepared = prepared_.extract(buffer);
  if (!prepared) return std::nullopt;
  ChildWork& child = prepared.mapped();
  MemoryObject& object = *memory_.ExtentOf(buffer)->object;
  child.parameters.assign(object.data, object.data + child.kernel->parameter_bytes);
  // The buffer is used again, and its next writer does not race with this one.
  object.launch.shadow_chunks.Release();
  spare_buffers_.emplace(BufferBytes(child), buffer);
  return std::move(child);
}

void ChildQueue::Enqueue(ChildWork work) {
  const MutexLock lock(mutex_);
  children_.push_back(std::move(work));
}

Address ChildQueue::Intern(std::string_view text) {
  const MutexLock lock(mutex_);
  Address& copy = texts_[text];
  if (copy != 0) return copy;
  copy = memory_.Allocate(text.size() + 1, MemoryKind::kGlobalVariable).value_or(0);
  if (copy != 0) memory_.Copy(copy, reinterpret_cast<Address>(text.data()), text.size());
  return copy;
}

std::vector<ChildWork> ChildQueue::Take() {
  const MutexLock lock(mutex_);
  launches_by_wave_.clear();
  std::ranges::stable_sort(children_, {}, [](const ChildWork& child) {
    return std::pair(child.is_tail, child.parent_block);
  });
  return std::exchange(children_, {});
}

void ChildQueue::Finish() {
  const MutexLock lock(mutex_);
  for (const auto& [buffer, child] : prepared_) memory_.Free(buffer);
  prepared_.clear();
}

}  // namespace cudacheck::engine
