#include "device/gpu/rehearsal/memory_reader.h"

#include <cstring>
#include <thread>

#include "absl/functional/function_ref.h"

namespace cudacheck::gpu {
namespace {

static_assert(engine::Mirrors::kPageBytes <= ContextState::Window::kBytes);

// A copy takes microseconds, unless it shares a hardware queue with work that is held up.
constexpr std::chrono::milliseconds kLongestCopy(20);

bool SucceedsWithin(std::chrono::nanoseconds time, absl::FunctionRef<CUresult()> query) {
  const auto deadline = std::chrono::steady_clock::now() + time;
  CUresult result = query();
  for (; result == CUDA_ERROR_NOT_READY && std::chrono::steady_clock::now() < deadline;
       result = query()) {
    std::this_thread::yield();
  }
  return result == CUDA_SUCCESS;
}

}  // namespace

// A query of the stream would not take in what the legacy stream puts before the launch.
bool DrainsWithin(const Driver& driver, CUstream stream, std::chrono::nanoseconds time) {
  CUevent event = nullptr;
  if (driver.create_event(&event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS) return false;
  const bool drained = driver.record_event(event, stream) == CUDA_SUCCESS &&
                       SucceedsWithin(time, [&] { return driver.query_event(event); });
  driver.destroy_event(event);
  return drained;
}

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
