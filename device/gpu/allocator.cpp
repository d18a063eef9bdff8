#include "device/gpu/allocator.h"

#include <unistd.h>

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

bool FitsCall(const Object& object, const Operation& operation, const Free& free) {
  if (object.stream_ordered) return free.family == Free::Family::kDevice;
  const bool on_device = object.kind == MemoryKind::kDevice || object.kind == MemoryKind::kManaged;
  return operation.synchronous &&
         (free.family == Free::Family::kHost ? object.kind == MemoryKind::kPinned : on_device);
}

}  // namespace

Allocator::Allocator(const Driver& driver, ObjectTable& table, const DeviceContext& context)
    : driver_(driver),
      table_(table),
      observer_(context.observer),
      watch_(context.watch),
      budget_(context.options.quarantine_mb << 20),
      has_several_devices_(CountDevices(driver) > 1) {}

cudaError_t Allocator::WithRoom(const Operation& operation, const Call& call, Forward allocate) {
  const Library& library = *call.entry.library;
  cudaError_t status = cudaSuccess;
  {
    std::optional<LastErrorKeeper> keeper;
    if (!operation.call.from_driver) keeper.emplace(library);
    status = allocate();
    if (status == cudaErrorMemoryAllocation && EmptyQuarantine()) status = allocate();
  }
  if (status != cudaSuccess && !operation.call.from_driver) SetLastError(library, status);
  return status;
}

cudaError_t Allocator::Allocate(Operation& operation, cudacheck::Allocate& allocate,
                                const Call& call) {
  const uint64_t size = allocate.range.size;
  // The driver packs small allocations side by side, and a page can be protected only for one.
  const uint64_t padded_size =
      CanProtect(allocate.kind) ? RoundUp(size + kPadding, getpagesize()) : size + kPadding;
  const uint64_t cost = Footprint(padded_size) - Footprint(size);
  // A graph's memory comes and goes with each launch of the graph.
  Object object{.stream_ordered = allocate.owner != Owner::kContext,
                .unbounded = operation.is_node()};
  // A pool counts its bytes. Under the driver API, which may pass memory on to other processes and
  // devices, only what needs pages of its own is padded.
  object.padded = operation.size_argument != nullptr &&
                  (!operation.call.from_driver || CanProtect(allocate.kind)) &&
                  !object.stream_ordered && size != 0 && size < ObjectBounds::kSizeMask &&
                  (cost == 0 || table_.padding_bytes() + cost <= kPaddingBudget);
  const cudaError_t status = WithRoom(operation, call, [&] {
    if (!object.padded) return call.forward();
    *operation.size_argument = padded_size;
    const cudaError_t first = call.forward();
    if (first != cudaErrorMemoryAllocation) return first;
    object.padded = false;
    *operation.size_argument = size;
    return call.forward();
  });
  if (status != cudaSuccess) return status;
  allocate.ReadResults();
  operation.device = CurrentDevice(driver_);
  if (allocate.kind == MemoryKind::kArray) return status;
  if (allocate.pool)
    allocate.kind = AskAbout(driver_, allocate.range.begin).value_or(allocate.kind);
  object.range = allocate.range;
  object.kind = allocate.kind;
  if (object.kind == MemoryKind::kDevice) {
    if (object.stream_ordered && has_several_devices_ && !allocate.device)
      allocate.device = DeviceOf(driver_, allocate.range.begin);
    object.device = allocate.device.value_or(operation.device);
  }
  object.padding_cost = object.padded ? cost : 0;
  object.context = CurrentContextId(driver_);
  driver_.current_context(&object.context_handle);
  table_.Add(object);
  if (size != 0 && CanProtect(object.kind))
    watch_.Track(object.range, {object.range.begin, object.padded ? padded_size : size});
  if (object.kind == MemoryKind::kDevice && !object.stream_ordered)
    CheckHeadroom(object.range.size);
  return status;
}

// Where the host may not touch managed memory while any kernel runs, the driver protects it itself.
bool Allocator::CanProtect(MemoryKind kind) const {
  return kind == MemoryKind::kPinned ||
         (kind == MemoryKind::kManaged &&
          DeviceAttribute(driver_, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS) != 0);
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

void Allocator::Forget(Address base) {
  table_.Remove(base);
  observer_.OnAddressReleased(base);
}

void Allocator::Release(const Held& held) {
  const Address base = held.object.range.begin;
  Forget(base);
  const RelaxedCapture relaxed(driver_);
  if (held.last_use != nullptr) {
    driver_.synchronize_event(held.last_use);
    driver_.destroy_event(held.last_use);
  }
  if (held.object.kind == MemoryKind::kPinned && !held.object.stream_ordered) {
    driver_.free_host(PointerTo(base));
  } else {
    driver_.free(base);
  }
}

cudaError_t Allocator::Free(const Operation& operation, const cudacheck::Free& free,
                            const Call& call) {
  if (operation.is_node() || free.family == cudacheck::Free::Family::kArray) return call.forward();
  if (free.family == cudacheck::Free::Family::kRegistered) {
    const cudaError_t status = call.forward();
    if (status == cudaSuccess) table_.Remove(free.pointer);
    return status;
  }
  const std::optional<Object> object = table_.MarkFreed(free.pointer);
  if (!object) return call.forward();
  if (object->kind != MemoryKind::kDevice) watch_.Forget(free.pointer);
  // The driver API's frees come from runtimes that are shutting down, too.
  const bool can_hold = FitsCall(*object, operation, free) && Footprint(*object) <= budget_ &&
                        !short_of_memory_ && !object->unbounded && !operation.call.from_driver;
  if (can_hold &&
      (operation.synchronous ? Hold(*object) : HoldInStream(*object, operation.stream))) {
    return cudaSuccess;
  }
  // A graph's memory is there again in its next launch.
  if (object->unbounded) {
    table_.Add(*object);
  } else {
    Forget(free.pointer);
  }
  return call.forward();
}

bool Allocator::Hold(const Object& object) {
  // cudaFree waits for the device, but not if the memory is stream-ordered.
  if (!object.stream_ordered && !AwaitContext(driver_, object.context, object.context_handle))
    return false;
  std::vector<Held> oldest;
  {
    const MutexLock lock(mutex_);
    held_.push_back({object});
    held_bytes_ += Footprint(object);
    while (held_bytes_ > budget_ || held_.size() > kMostHeld) {
      held_bytes_ -= Footprint(oldest.emplace_back(held_.front()).object);
      held_.pop_front();
    }
  }
  for (const Held& held : oldest) Release(held);
  return true;
}

// It must not wait, so it only displaces memory whose last use is over.
bool Allocator::HoldInStream(const Object& object, CUstream stream) {
  if (object.context != CurrentContextId(driver_)) return false;
  const RelaxedCapture relaxed(driver_);
  std::vector<Held> oldest;
  Held held{object};
  bool is_held = false;
  {
    const MutexLock lock(mutex_);
    const auto is_full = [&] {
      mutex_.AssumeHeld();
      return held_bytes_ + Footprint(object) > budget_ || held_.size() >= kMostHeld;
    };
    while (is_full() && held_.front().last_use != nullptr &&
           held_.front().object.context == object.context &&
           driver_.query_event(held_.front().last_use) == CUDA_SUCCESS) {
      held_bytes_ -= Footprint(oldest.emplace_back(held_.front()).object);
      held_.pop_front();
    }
    is_held = !is_full() &&
              driver_.create_event(&held.last_use, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS &&
              driver_.record_event(held.last_use, stream) == CUDA_SUCCESS;
    if (is_held) {
      held_.push_back(held);
      held_bytes_ += Footprint(object);
    }
  }
  for (const Held& old : oldest) {
    const Address address = old.object.range.begin;
    driver_.destroy_event(old.last_use);
    Forget(address);
    driver_.free_async(address, stream);
  }
  return is_held;
}

bool Allocator::EmptyQuarantine() {
  std::deque<Held> all;
  {
    const MutexLock lock(mutex_);
    all.swap(held_);
    held_bytes_ = 0;
  }
  for (const Held& held : all) Release(held);
  return !all.empty();
}

void Allocator::ForgetContext(uint64_t context) {
  std::vector<Held> gone;
  {
    const MutexLock lock(mutex_);
    std::erase_if(held_, [&](const Held& held) {
      mutex_.AssumeHeld();
      if (held.object.context != context) return false;
      held_bytes_ -= Footprint(gone.emplace_back(held).object);
      return true;
    });
  }
  // Pools outlive their context, so this is more than tidiness.
  for (const Held& held : gone) Release(held);
  for (const Range& range : table_.RemoveContext(context)) watch_.Forget(range.begin);
}

}  // namespace cudacheck::gpu
