#include "device/gpu/arrays.h"

#include <vector>

#include "device/gpu/last_error.h"

namespace cudacheck::gpu {
namespace {

// Above every address of a process or a GPU.
constexpr Address kFirstArrayAddress = Address{1} << 60;
constexpr uint64_t kGapBetweenArrays = 4096;
// The driver may give even a tiny array many pages.
constexpr size_t kMostHeldArrays = 256;
// Arrays may hold this part of quarantine_mb, on top of what allocations hold.
constexpr uint64_t kShareOfQuarantine = 4;

}  // namespace

Arrays::Arrays(const Driver& driver, const DeviceContext& context)
    : driver_(driver),
      observer_(context.observer),
      budget_((context.options.quarantine_mb << 20) / kShareOfQuarantine),
      next_address_(kFirstArrayAddress) {}

void Arrays::Add(Allocate& allocate) {
  Array array{AddressOf(*allocate.result), allocate.range, allocate.array->levels != 0,
              CurrentContextId(driver_)};
  driver_.current_context(&array.context_handle);
  const MutexLock lock(mutex_);
  allocate.range.begin = array.range.begin = next_address_;
  next_address_ += array.range.size + kGapBetweenArrays;
  live_.insert_or_assign(array.handle, array);
}

cudaError_t Arrays::Free(Address handle, const Operation& operation, const Call& call) {
  std::optional<Array> array;
  {
    const MutexLock lock(mutex_);
    if (auto entry = live_.extract(handle)) array = entry.mapped();
  }
  if (!array) return call.forward();
  if (operation.call.from_driver || array->range.size > budget_ ||
      !AwaitContext(driver_, array->context, array->context_handle)) {
    observer_.OnAddressReleased(array->range.begin);
    return call.forward();
  }
  std::vector<Array> oldest;
  {
    const MutexLock lock(mutex_);
    held_.push_back(*array);
    held_bytes_ += array->range.size;
    for (; held_bytes_ > budget_ || held_.size() > kMostHeldArrays; held_.pop_front())
      held_bytes_ -= oldest.emplace_back(held_.front()).range.size;
  }
  for (const Array& old : oldest) Release(old, *call.entry.library);
  return cudaSuccess;
}

void Arrays::Release(const Array& array, const Library& runtime) {
  observer_.OnAddressReleased(array.range.begin);
  const ContextScope scope(driver_, array.context_handle);
  // A context can end unseen, by the release of a primary one.
  if (array.context != CurrentContextId(driver_)) return;
  const RelaxedCapture relaxed(driver_);
  const LastErrorKeeper keeper(runtime);
  void* const handle = PointerTo(array.handle);
  if (array.is_mipmapped) {
    CUDACHECK_ORIGINAL(runtime, cudaFreeMipmappedArray)(static_cast<cudaMipmappedArray_t>(handle));
  } else {
    CUDACHECK_ORIGINAL(runtime, cudaFreeArray)(static_cast<cudaArray_t>(handle));
  }
}

bool Arrays::EmptyQuarantine(const Library& runtime) {
  std::deque<Array> all;
  {
    const MutexLock lock(mutex_);
    all.swap(held_);
    held_bytes_ = 0;
  }
  for (const Array& array : all) Release(array, runtime);
  return !all.empty();
}

void Arrays::ForgetContext(uint64_t context) {
  std::vector<Address> gone;
  {
    const MutexLock lock(mutex_);
    absl::erase_if(live_, [&](const auto& entry) { return entry.second.context == context; });
    std::erase_if(held_, [&](const Array& array) {
      mutex_.AssumeHeld();
      if (array.context != context) return false;
      held_bytes_ -= array.range.size;
      gone.push_back(array.range.begin);
      return true;
    });
  }
  for (const Address base : gone) observer_.OnAddressReleased(base);
}

std::optional<ArrayShape> Arrays::ShapeOf(Address handle) const {
  CUDA_ARRAY3D_DESCRIPTOR array{};
  if (driver_.array_descriptor(&array, static_cast<CUarray>(PointerTo(handle))) != CUDA_SUCCESS)
    return std::nullopt;
  const std::optional<cudaChannelFormatDesc> format =
      DescribeDriverFormat(array.Format, array.NumChannels);
  if (!format) return std::nullopt;
  static_assert(CUDA_ARRAY3D_LAYERED == cudaArrayLayered &&
                CUDA_ARRAY3D_CUBEMAP == cudaArrayCubemap);
  return ArrayShape{*format, {array.Width, array.Height, array.Depth}, array.Flags};
}

}  // namespace cudacheck::gpu
