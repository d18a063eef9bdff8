#include "device/gpu/allocator.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "device/gpu/last_error.h"

namespace cudacheck::gpu {
namespace {

constexpr uint64_t kPaddingBudget = 32 << 20;
constexpr uint64_t kSmallGranule = 512, kLargeGranule = 2 << 20;
constexpr uint64_t kHeadroomInterval = 32 << 20;  // of allocations between two looks
constexpr size_t kMostHeld = 1 << 16;

// The memory that the driver sets aside for an allocation.
uint64_t Footprint(uint64_t size) {
  return RoundUp(size, size > kLargeGranule / 2 ? kLargeGranule : kSmallGranule);
}

uint64_t Footprint(const Object& object) {
  return Footprint(object.range.size) + object.padding_cost;
}

const Library* RuntimeOfCall() {
  const Library* library = Call::Current()->entry().library;
  return library->RuntimeVersion() != 0 ? library : nullptr;
}

}  // namespace

uint64_t CurrentContextId(const Driver& driver) {
  unsigned long long id = 0;
  if (driver.context_id != nullptr)
    return driver.context_id(nullptr, &id) == CUDA_SUCCESS ? id + 1 : 0;
  CUcontext context = nullptr;
  driver.current_context(&context);
  return reinterpret_cast<uint64_t>(context);
}

Allocator::Allocator(const Driver& driver, ObjectTable& table, const DeviceContext& context)
    : driver_(driver),
      table_(table),
      observer_(context.observer),
      budget_(context.options.quarantine_mb << 20) {}

cudaError_t Allocator::WithRoom(Original allocate) {
  cudaError_t status = cudaSuccess;
  {
    std::optional<LastErrorKeeper> keeper;
    if (const Library* runtime = RuntimeOfCall()) keeper.emplace(*runtime);
    status = allocate();
    if (status == cudaErrorMemoryAllocation && EmptyQuarantine()) status = allocate();
  }
  return status != cudaSuccess && RuntimeOfCall() != nullptr ? SetLastError(status) : status;
}

cudaError_t Allocator::Allocate(void** result, Object object,
                                absl::FunctionRef<cudaError_t(size_t)> allocate) {
  const uint64_t size = object.range.size;
  const uint64_t cost = Footprint(size + kPadding) - Footprint(size);
  // Users of the driver API may ask it for an allocation's size.
  object.padded = RuntimeOfCall() != nullptr && size != 0 && size < ObjectBounds::kSizeMask &&
                  !object.unbounded &&
                  (cost == 0 || table_.padding_bytes() + cost <= kPaddingBudget);
  const cudaError_t status = WithRoom([&] {
    const cudaError_t first = allocate(object.padded ? size + kPadding : size);
    if (first != cudaErrorMemoryAllocation || !object.padded) return first;
    object.padded = false;
    return allocate(size);
  });
  if (status != cudaSuccess || result == nullptr) return status;
  object.range.begin = reinterpret_cast<Address>(*result);
  object.padding_cost = object.padded ? cost : 0;
  Track(object);
  return status;
}

void Allocator::Track(Object object) {
  object.context = CurrentContextId(driver_);
  CUcontext handle = nullptr;
  driver_.current_context(&handle);
  object.context_handle = handle;
  table_.Add(object);
  if (object.kind == MemoryKind::kDevice && !object.stream_ordered)
    CheckHeadroom(object.range.size);
}

// Libraries and the driver itself allocate too, where we cannot try again for them.
void Allocator::CheckHeadroom(uint64_t allocated) {
  if ((allocated_since_check_ += allocated) < kHeadroomInterval) return;
  allocated_since_check_ = 0;
  size_t available = 0, total = 0;
  if (driver_.memory_info(&available, &total) != CUDA_SUCCESS) return;
  short_of_memory_ = available < std::max<uint64_t>(2 * budget_, total / 8);
  if (short_of_memory_) EmptyQuarantine();
}

bool Allocator::CanHold(const Object& object) const {
  // The driver API's frees come from runtimes that are shutting down, too.
  return Footprint(object) <= budget_ && !short_of_memory_ && !object.unbounded &&
         RuntimeOfCall() != nullptr;
}

// A program may free one GPU's memory while another is current.
bool Allocator::AwaitOwner(const Object& object) const {
  if (object.context == CurrentContextId(driver_)) return driver_.synchronize() == CUDA_SUCCESS;
  const ContextScope scope(driver_, static_cast<CUcontext>(object.context_handle));
  return object.context == CurrentContextId(driver_) && driver_.synchronize() == CUDA_SUCCESS;
}

cudaError_t Allocator::PassOn(Address base, Original free) {
  if (table_.Remove(base)) observer_.OnAddressReleased(base);
  return free();
}

void Allocator::Release(const Held& held) {
  const Address base = held.object.range.begin;
  table_.Remove(base);
  observer_.OnAddressReleased(base);
  const RelaxedCapture relaxed(driver_);
  if (held.last_use != nullptr) {
    driver_.synchronize_event(held.last_use);
    driver_.destroy_event(held.last_use);
  }
  if (held.object.kind == MemoryKind::kPinned) {
    driver_.free_host(reinterpret_cast<void*>(base));
  } else {
    driver_.free(base);
  }
}

cudaError_t Allocator::Free(Address base, bool on_host, Original free) {
  const std::optional<Object> object = table_.MarkFreed(base);
  if (!object) return free();
  const bool fits_call =
      on_host ? object->kind == MemoryKind::kPinned
              : object->kind == MemoryKind::kDevice || object->kind == MemoryKind::kManaged;
  if (!fits_call || !CanHold(*object) || !AwaitOwner(*object)) return PassOn(base, free);
  std::vector<Held> oldest;
  {
    const std::lock_guard lock(mutex_);
    held_.push_back({*object});
    held_bytes_ += Footprint(*object);
    while (held_bytes_ > budget_ || held_.size() > kMostHeld) {
      held_bytes_ -= Footprint(oldest.emplace_back(held_.front()).object);
      held_.pop_front();
    }
  }
  for (const Held& held : oldest) Release(held);
  return cudaSuccess;
}

// It must not wait, so it only displaces memory whose last use is over.
cudaError_t Allocator::FreeAsync(Address base, CUstream stream, Original free) {
  // A graph's own memory is there again in its next launch, and its nodes may still be changed.
  if (IsCapturing(driver_, stream)) return table_.IsOfGraph(base) ? free() : PassOn(base, free);
  const std::optional<Object> object = table_.MarkFreed(base);
  if (!object) return free();
  if (!object->stream_ordered || !CanHold(*object) || object->context != CurrentContextId(driver_))
    return PassOn(base, free);
  const RelaxedCapture relaxed(driver_);
  std::vector<Held> oldest;
  Held held{*object};
  bool is_held = false;
  {
    const std::lock_guard lock(mutex_);
    const auto is_full = [&] {
      return held_bytes_ + Footprint(*object) > budget_ || held_.size() >= kMostHeld;
    };
    while (is_full() && held_.front().last_use != nullptr &&
           held_.front().object.context == object->context &&
           driver_.query_event(held_.front().last_use) == CUDA_SUCCESS) {
      held_bytes_ -= Footprint(oldest.emplace_back(held_.front()).object);
      held_.pop_front();
    }
    is_held = !is_full() &&
              driver_.create_event(&held.last_use, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS &&
              driver_.record_event(held.last_use, stream) == CUDA_SUCCESS;
    if (is_held) {
      held_.push_back(held);
      held_bytes_ += Footprint(*object);
    }
  }
  for (const Held& old : oldest) {
    const Address address = old.object.range.begin;
    driver_.destroy_event(old.last_use);
    PassOn(address, [&] { return static_cast<cudaError_t>(driver_.free_async(address, stream)); });
  }
  return is_held ? cudaSuccess : PassOn(base, free);
}

bool Allocator::EmptyQuarantine() {
  std::deque<Held> all;
  {
    const std::lock_guard lock(mutex_);
    all.swap(held_);
    held_bytes_ = 0;
  }
  for (const Held& held : all) Release(held);
  return !all.empty();
}

void Allocator::ForgetContext(uint64_t context) {
  std::vector<Held> gone;
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(held_, [&](const Held& held) {
      if (held.object.context != context) return false;
      held_bytes_ -= Footprint(gone.emplace_back(held).object);
      return true;
    });
  }
  // Pools outlive their context, so this is more than tidiness.
  for (const Held& held : gone) Release(held);
  table_.RemoveContext(context);
}

}  // namespace cudacheck::gpu
