// Parameter structs that both a decoder and a device meet, and what they describe.
#pragma once

#include <cuda.h>

#include "operations/operation.h"

namespace cudacheck {

// Holds a pointer of the runtime API or a CUdeviceptr, so that one decoder serves both APIs.
struct AnyPointer {
  AnyPointer(const void* pointer) : address(AddressOf(pointer)) {}
  AnyPointer(CUdeviceptr pointer) : address(pointer) {}

  Address address;
};

inline Copy DescribeDriverCopy(const CUDA_MEMCPY3D& given) {
  const Box box{given.WidthInBytes, given.Height, given.Depth};
  const auto side = [&](CUmemorytype type, const void* host, CUdeviceptr device, CUarray array,
                        size_t x, size_t y, size_t z, size_t pitch, size_t height) {
    if (type == CU_MEMORYTYPE_ARRAY)
      return Region{.object = AddressOf(array),
                    .box = box,
                    .base = Region::Base::kArray,
                    .position = {x, y, z}};
    // The driver takes a pitch or height of 0 for that of the box.
    if (pitch == 0) pitch = box.width;
    const size_t slice_pitch = pitch * (height != 0 ? height : box.height);
    return Region{type == CU_MEMORYTYPE_HOST ? AddressOf(host) : device, box, pitch, slice_pitch,
                  x + y * pitch + z * slice_pitch};
  };
  const CUmemorytype to = given.dstMemoryType, from = given.srcMemoryType;
  return {side(to, given.dstHost, given.dstDevice, given.dstArray, given.dstXInBytes, given.dstY,
               given.dstZ, given.dstPitch, given.dstHeight),
          side(from, given.srcHost, given.srcDevice, given.srcArray, given.srcXInBytes, given.srcY,
               given.srcZ, given.srcPitch, given.srcHeight),
          to == CU_MEMORYTYPE_UNIFIED || from == CU_MEMORYTYPE_UNIFIED
              ? CopyKind::kDefault
              : KindBetween(from != CU_MEMORYTYPE_HOST, to != CU_MEMORYTYPE_HOST)};
}

// The buffer that a launch's `extra` names; empty if that is null.
inline std::optional<std::vector<std::byte>> PackedArguments(void** extra) {
  if (extra == nullptr) return std::nullopt;
  std::byte* buffer = nullptr;
  size_t size = 0;
  for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = static_cast<std::byte*>(extra[1]);
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[1] != nullptr)
      size = *static_cast<size_t*>(extra[1]);
  }
  // No kernel takes more, so a wrong size cannot lead far.
  constexpr size_t kTooManyBytes = 32768;
  return std::vector(buffer, buffer + (buffer != nullptr ? std::min(size, kTooManyBytes) : 0));
}

// The first version of CUDA_KERNEL_NODE_PARAMS. In the second, a CUkernel follows, which counts if
// `function` is null.
struct DriverKernelNode {
  CUfunction function;
  Dim3 grid, block;
  unsigned shared_bytes;
  void **arguments, **extra;
};
struct DriverKernelNode2 {
  DriverKernelNode first;
  void* kernel;
  CUcontext context;
};

// Empty for the formats that are compressed, packed or planar.
inline std::optional<cudaChannelFormatDesc> DescribeDriverFormat(CUarray_format format,
                                                                 unsigned channels) {
  const auto of = [&](int bits, cudaChannelFormatKind kind) {
    const auto bits_of = [&](unsigned channel) { return channel < channels ? bits : 0; };
    return cudaChannelFormatDesc{bits_of(0), bits_of(1), bits_of(2), bits_of(3), kind};
  };
  switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
      return of(8, cudaChannelFormatKindUnsigned);
    case CU_AD_FORMAT_UNSIGNED_INT16:
      return of(16, cudaChannelFormatKindUnsigned);
    case CU_AD_FORMAT_UNSIGNED_INT32:
      return of(32, cudaChannelFormatKindUnsigned);
    case CU_AD_FORMAT_SIGNED_INT8:
      return of(8, cudaChannelFormatKindSigned);
    case CU_AD_FORMAT_SIGNED_INT16:
      return of(16, cudaChannelFormatKindSigned);
    case CU_AD_FORMAT_SIGNED_INT32:
      return of(32, cudaChannelFormatKindSigned);
    case CU_AD_FORMAT_HALF:
      return of(16, cudaChannelFormatKindFloat);
    case CU_AD_FORMAT_FLOAT:
      return of(32, cudaChannelFormatKindFloat);
    default:
      return std::nullopt;
  }
}

// From a cudaMemsetParams or a CUDA_MEMSET_NODE_PARAMS, whose widths count elements.
template <typename Parameters>
Fill DescribeFillNode(const Parameters& given) {
  const Box box{SaturatedMultiplyAdd(given.width, given.elementSize), given.height};
  return {{AnyPointer(given.dst).address, box, given.pitch}, given.value, given.elementSize};
}

}  // namespace cudacheck
