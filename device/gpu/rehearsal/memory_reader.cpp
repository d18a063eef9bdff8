#include "device/gpu/rehearsal/memory_reader.h"

#include <cstring>

namespace cudacheck::gpu {
namespace {

static_assert(engine::Mirrors::kPageBytes <= ContextState::Window::kBytes);

// A copy takes microseconds, unless it shares a hardware queue with work that is held up.
constexpr std::chrono::milliseconds kLongestCopy(20);

}  // namespace

std::optional<MemoryReader::Original> MemoryReader::Find(Address pointer) {
  const std::optional<Object> object = table_.AllocationAt(pointer);
  if (!object || object->is_freed) return std::nullopt;
  return Original{object->range, object->kind};
}

bool MemoryReader::Read(Range range, MemoryKind kind, std::byte* to) {
  if (!is_current_) return false;
  if (IsPageLocked(kind)) {
    std::memcpy(to, PointerTo(range.begin), range.size);
    return true;
  }
  // A copy to pageable memory would wait without a limit.
  is_current_ = driver_.copy(AddressOf(window_.bytes), range.begin, range.size, window_.stream) ==
                    CUDA_SUCCESS &&
                SucceedsWithin(kLongestCopy, [&] { return driver_.query_stream(window_.stream); });
  if (is_current_) std::memcpy(to, window_.bytes, range.size);
  return is_current_;
}

}  // namespace cudacheck::gpu
