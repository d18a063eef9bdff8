#include "device/cpu/api/make_work.h"

#include <cstring>

#include "device/cpu/api/api.h"
#include "device/cpu/runtime/card.h"

namespace cudacheck::cpu::cudart {
namespace {

// Pageable memory can be neither checked nor called device memory.
bool Fits(Runtime& runtime, const Rows& rows, const BoxSize& extent, bool said_device) {
  if (rows.base == 0) return false;
  Range span = rows.Span(extent);
  std::optional<engine::ObjectView> object = runtime.memory->Find(span.begin);
  if (!object) return !said_device && span.end() > span.begin;
  return !object->freed && span.size <= object->range.end() - span.begin;
}

bool IsKind(cudaMemcpyKind kind) { return static_cast<unsigned>(kind) <= cudaMemcpyDefault; }

cudaError_t SymbolPart(Runtime& runtime, const void* symbol, size_t size, size_t offset,
                       void*& part) {
  Range variable;
  if (cudaError_t status = runtime.modules.FindVariable(symbol, variable)) return status;
  if (offset > variable.size || size > variable.size - offset) return cudaErrorInvalidValue;
  return Give(&part, PointerTo(variable.begin + offset));
}

bool PitchesHold(const cudaPitchedPtr& memory, const cudaExtent& extent) {
  return (extent.depth == 1 || extent.height <= memory.ysize) &&
         ((extent.height == 1 && extent.depth == 1) || extent.width <= memory.pitch);
}

// A pitch that is not needed may be left 0.
bool PlaceBox(Runtime& runtime, const cudaPitchedPtr& memory, const cudaPos& at,
              const cudaExtent& extent, Rows& rows) {
  size_t pitch = memory.pitch != 0 ? memory.pitch : extent.width;
  size_t height = memory.ysize != 0 ? memory.ysize : extent.height;
  rows = {AddressOf(memory.ptr), pitch, pitch * height};
  rows.base = rows.At(at.y, at.z) + at.x;
  bool has_slices = memory.ysize != 0 || at.z != 0;
  std::optional<engine::ObjectView> object = runtime.allocations.ObjectAt(AddressOf(memory.ptr));
  return memory.ptr != nullptr && at.x + extent.width <= pitch &&
         (!has_slices || at.y + extent.height <= height) &&
         (!object || object->range.Contains(rows.base));
}

bool IsWithin(const Dim3& size, const Dim3& limit) {
  return size.x - 1 < limit.x && size.y - 1 < limit.y && size.z - 1 < limit.z;
}

cudaError_t CheckShape(const Function& function, const Launch& launch, bool cooperative) {
  LaunchLimits limits = function.Limits();
  if (!IsWithin(launch.grid, limits.grid) || !IsWithin(launch.block, limits.block) ||
      launch.block.Volume() > limits.device_threads_per_block) {
    return ToolkitVersion() >= 13000 ? cudaErrorInvalidValue : cudaErrorInvalidConfiguration;
  }
  if (launch.block.Volume() > limits.kernel_threads_per_block ||
      launch.dynamic_shared_bytes > limits.dynamic_shared_bytes) {
    return cudaErrorInvalidValue;
  }
  if (!cooperative) return cudaSuccess;
  uint64_t resident = card::ResidentBlocks(
      launch.block.Volume(), limits.static_shared_bytes + launch.dynamic_shared_bytes);
  return launch.grid.Volume() > resident * card::kMultiprocessors
             ? cudaErrorCooperativeLaunchTooLarge
             : cudaSuccess;
}

}  // namespace

cudaError_t CheckCopy(Runtime& runtime, CopyWork& work) {
  cudaMemcpyKind kind = work.kind;
  if (work.extent.IsEmpty()) return cudaSuccess;
  if (!IsKind(kind)) return cudaErrorInvalidMemcpyDirection;
  bool both = kind == cudaMemcpyDeviceToDevice;
  if (!Fits(runtime, work.destination, work.extent, both || kind == cudaMemcpyHostToDevice) ||
      !Fits(runtime, work.source, work.extent, both || kind == cudaMemcpyDeviceToHost)) {
    return cudaErrorInvalidValue;
  }
  work.stack = Call::Current()->Stack();
  return cudaSuccess;
}

cudaError_t MakeCopy(Runtime& runtime, void* destination, const void* source, size_t size,
                     cudaMemcpyKind kind, CopyWork& work) {
  work = {{AddressOf(destination)}, {AddressOf(source)}, {size}, kind};
  return CheckCopy(runtime, work);
}

cudaError_t MakeCopy3D(Runtime& runtime, const cudaMemcpy3DParms* box, CopyWork& work) {
  if (box == nullptr) return cudaErrorInvalidValue;
  if (box->srcArray != nullptr || box->dstArray != nullptr) return runtime.Unsupported("arrays");
  work = {.extent = {box->extent.width, box->extent.height, box->extent.depth}, .kind = box->kind};
  if (work.extent.IsEmpty()) return cudaSuccess;
  if (!IsKind(box->kind)) return cudaErrorInvalidMemcpyDirection;
  if (!PitchesHold(box->srcPtr, box->extent) || !PitchesHold(box->dstPtr, box->extent)) {
    return cudaErrorInvalidPitchValue;
  }
  if (!PlaceBox(runtime, box->srcPtr, box->srcPos, box->extent, work.source) ||
      !PlaceBox(runtime, box->dstPtr, box->dstPos, box->extent, work.destination)) {
    return cudaErrorInvalidValue;
  }
  return CheckCopy(runtime, work);
}

cudaError_t MakeCopyToSymbol(Runtime& runtime, const void* symbol, const void* source, size_t size,
                             size_t offset, cudaMemcpyKind kind, CopyWork& work) {
  if (size == 0) return cudaSuccess;
  void* part = nullptr;
  if (cudaError_t status = SymbolPart(runtime, symbol, size, offset, part)) return status;
  if (kind == cudaMemcpyHostToHost || kind == cudaMemcpyDeviceToHost) {
    return cudaErrorInvalidMemcpyDirection;
  }
  return MakeCopy(runtime, part, source, size, kind, work);
}

cudaError_t MakeCopyFromSymbol(Runtime& runtime, void* destination, const void* symbol, size_t size,
                               size_t offset, cudaMemcpyKind kind, CopyWork& work) {
  if (size == 0) return cudaSuccess;
  void* part = nullptr;
  if (cudaError_t status = SymbolPart(runtime, symbol, size, offset, part)) return status;
  if (kind == cudaMemcpyHostToHost || kind == cudaMemcpyHostToDevice) {
    return cudaErrorInvalidMemcpyDirection;
  }
  return MakeCopy(runtime, destination, part, size, kind, work);
}

cudaError_t CheckSet(Runtime& runtime, SetWork& work) {
  const BoxSize& extent = work.extent;
  if (extent.IsEmpty()) return cudaSuccess;
  const Rows& rows = work.destination;
  if (((extent.height > 1 || extent.depth > 1) && extent.width > rows.pitch) ||

      !Fits(runtime, rows, extent, /*said_device=*/true)) {
    return cudaErrorInvalidValue;
  }
  work.stack = Call::Current()->Stack();
  return cudaSuccess;
}

cudaError_t MakeLaunch(Runtime& runtime, const void* kernel, const LaunchShape& shape,
                       void** arguments, KernelWork& work) {
  if (cudaError_t status = runtime.modules.FindFunction(kernel, work.function)) return status;
  const KernelInfo& info = work.function->facts.info;
  work.cooperative = shape.cooperative;
  work.launch = {info.name,
                 {shape.grid.x, shape.grid.y, shape.grid.z},
                 {shape.block.x, shape.block.y, shape.block.z},
                 shape.shared_bytes,
                 Call::Current()->Stack()};
  if (cudaError_t status = CheckShape(*work.function, work.launch, shape.cooperative))
    return status;
  if (info.parameters.empty()) return cudaSuccess;
  if (arguments == nullptr) return cudaErrorInvalidValue;
  work.parameters.resize(info.parameters.back().offset + info.parameters.back().size);
  for (const KernelParameter& parameter : info.parameters) {
    const void* argument = *arguments++;
    if (argument == nullptr) return cudaErrorInvalidValue;
    std::memcpy(&work.parameters[parameter.offset], argument, parameter.size);
  }
  return cudaSuccess;
}

}  // namespace cudacheck::cpu::cudart
