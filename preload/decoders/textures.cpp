// The calls that make and end arrays, texture objects and surface objects.
#include <cstring>

#include "preload/decoders/common.h"

namespace cudacheck {
namespace {

Operation NewArray(AnyResult result, const cudaChannelFormatDesc* format, cudaExtent extent,
                   unsigned flags, std::optional<unsigned> levels = std::nullopt) {
  ArrayShape shape{format != nullptr ? *format : cudaChannelFormatDesc{}, extent, flags};
  if (levels) shape = shape.WithLevels(*levels);
  return {Allocate{.kind = MemoryKind::kArray,
                   .range = {0, shape.Bytes()},
                   .result = result.place,
                   .array = shape},
          format != nullptr ? cudaSuccess : cudaErrorInvalidValue};
}

Operation Malloc3DArray(cudaArray_t* result, const cudaChannelFormatDesc* format, cudaExtent extent,
                        unsigned flags) {
  return NewArray(result, format, extent, flags);
}

Operation MallocArray(cudaArray_t* result, const cudaChannelFormatDesc* format, size_t width,
                      size_t height, unsigned flags) {
  return NewArray(result, format, {width, height, 0}, flags);
}

Operation MallocMipmappedArray(cudaMipmappedArray_t* result, const cudaChannelFormatDesc* format,
                               cudaExtent extent, unsigned levels, unsigned flags) {
  return NewArray(result, format, extent, flags, levels);
}

cudaError_t GetLevel(HookedCall& call, cudaArray_t* result, cudaMipmappedArray_const_t mipmap,
                     unsigned level) {
  const cudaError_t status = call.Query(Arguments(result, mipmap, level));
  if (status == cudaSuccess)
    call.session().analyzer().OnArrayLevel(AddressOf(mipmap), level, AddressOf(*result));
  return status;
}

std::optional<TextureResource> ResourceFrom(const cudaResourceDesc* given) {
  return given != nullptr ? std::optional(TextureResource::From(*given)) : std::nullopt;
}

// CUDA 11.8 has a second function for the longer cudaTextureDesc that later toolkits have.
cudaError_t NewTexture(HookedCall& call, cudaTextureObject_t* result,
                       const cudaResourceDesc* resource, const void* sampler, const void* view) {
  CreateTexture request{TextureKind::kTexture, result, ResourceFrom(resource), {}, view != nullptr};
  if (sampler != nullptr) {
    const bool is_second = call.binding().entry.name.ends_with("_v2");
    std::memcpy(static_cast<void*>(&request.sampler.emplace()), sampler,
                is_second ? sizeof(Sampler) : Sampler::BytesIn(call.runtime_version()));
  }
  return call.Run({request});
}

Operation NewSurface(cudaSurfaceObject_t* result, const cudaResourceDesc* resource) {
  return {CreateTexture{TextureKind::kSurface, result, ResourceFrom(resource)}};
}

// An array of another format has no decoder.
Operation NewDriverArray(AnyResult result, const CUDA_ARRAY3D_DESCRIPTOR* given,
                         std::optional<unsigned> levels) {
  if (given == nullptr) return Malformed();
  const std::optional<cudaChannelFormatDesc> format =
      DescribeDriverFormat(given->Format, given->NumChannels);
  if (!format) return {Undecoded{}};
  return NewArray(result, &*format, {given->Width, given->Height, given->Depth}, given->Flags,
                  levels);
}

Operation Create3DArray(CUarray* result, const CUDA_ARRAY3D_DESCRIPTOR* given) {
  return NewDriverArray(result, given, std::nullopt);
}

Operation CreateArray(CUarray* result, const CUDA_ARRAY_DESCRIPTOR* given) {
  if (given == nullptr) return Malformed();
  const CUDA_ARRAY3D_DESCRIPTOR volume{given->Width, given->Height, 0, given->Format,
                                       given->NumChannels};
  return Create3DArray(result, &volume);
}

// Empty where the format is none that is known.
std::optional<TextureResource> DriverResourceFrom(const CUDA_RESOURCE_DESC* given) {
  if (given == nullptr) return std::nullopt;
  // The two APIs number the types alike.
  TextureResource resource{static_cast<cudaResourceType>(given->resType),
                           AddressOf(given->res.array.hArray)};
  if (resource.IsArray()) return resource;
  const auto& rows = given->res.pitch2D;  // linear memory has its first four members too
  const std::optional<cudaChannelFormatDesc> format =
      DescribeDriverFormat(rows.format, rows.numChannels);
  if (!format) return std::nullopt;
  resource.format = *format;
  resource.width = rows.width;
  if (resource.type == cudaResourceTypePitch2D) {
    resource.height = rows.height;
    resource.pitch = rows.pitchInBytes;
  }
  return resource;
}

Sampler SamplerFrom(const CUDA_TEXTURE_DESC& given) {
  const auto has = [&](unsigned flag) -> int { return (given.flags & flag) != 0; };
  return {.address_modes = {given.addressMode[0], given.addressMode[1], given.addressMode[2]},
          .filter = given.filterMode,
          .read_mode = has(CU_TRSF_READ_AS_INTEGER) != 0 ? cudaReadModeElementType
                                                         : cudaReadModeNormalizedFloat,
          .is_srgb = has(CU_TRSF_SRGB),
          .border = std::to_array(given.borderColor),
          .is_normalized = has(CU_TRSF_NORMALIZED_COORDINATES),
          .most_anisotropy = given.maxAnisotropy,
          .level_filter = given.mipmapFilterMode,
          .level_bias = given.mipmapLevelBias,
          .least_level = given.minMipmapLevelClamp,
          .most_level = given.maxMipmapLevelClamp,
          .blends_levels_fully = has(CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION),
          .is_seamless = has(CU_TRSF_SEAMLESS_CUBEMAP)};
}

Operation NewDriverTexture(CUtexObject* result, const CUDA_RESOURCE_DESC* resource,
                           const CUDA_TEXTURE_DESC* sampler, const void* view) {
  return {CreateTexture{TextureKind::kTexture, result, DriverResourceFrom(resource),
                        sampler != nullptr ? std::optional(SamplerFrom(*sampler)) : std::nullopt,
                        view != nullptr}};
}

Operation NewDriverSurface(CUsurfObject* result, const CUDA_RESOURCE_DESC* resource) {
  return {CreateTexture{TextureKind::kSurface, result, DriverResourceFrom(resource)}};
}

template <TextureKind kKind>
Operation EndTexture(uint64_t handle) {
  return {DestroyTexture{kKind, handle}};
}

}  // namespace

HookRows TextureHooks() {
  using enum TextureKind;
  constexpr Trait kCleanUp = Trait::kCleanUp;
  return {
      CUDACHECK_ROW(cudaMallocArray, kCall<MallocArray>),
      CUDACHECK_ROW(cudaMalloc3DArray, kCall<Malloc3DArray>),
      CUDACHECK_ROW(cudaMallocMipmappedArray, kCall<MallocMipmappedArray>),
      CUDACHECK_ROW(cudaGetMipmappedArrayLevel, GetLevel),
      CUDACHECK_ROW(cudaFreeArray, kCall<FreeOf<Free::Family::kArray>>).With(kCleanUp),
      CUDACHECK_ROW(cudaFreeMipmappedArray, kCall<FreeOf<Free::Family::kArray>>).With(kCleanUp),
      CUDACHECK_ROW(cudaCreateTextureObject, NewTexture),
      RowAs<decltype(cudaCreateTextureObject), NewTexture>("cudaCreateTextureObject_v2"),
      CUDACHECK_ROW(cudaCreateSurfaceObject, kCall<NewSurface>),
      CUDACHECK_ROW(cudaDestroyTextureObject, kCall<EndTexture<kTexture>>).With(kCleanUp),
      CUDACHECK_ROW(cudaDestroySurfaceObject, kCall<EndTexture<kSurface>>).With(kCleanUp),
  };
}

HookRows DriverTextureHooks() {
  using enum TextureKind;
  constexpr Trait kCleanUp = Trait::kCleanUp;
  return {
      CUDACHECK_ROW(cuArrayCreate_v2, kCall<CreateArray>),
      CUDACHECK_ROW(cuArray3DCreate_v2, kCall<Create3DArray>),
      CUDACHECK_ROW(cuMipmappedArrayCreate, kCall<NewDriverArray>),
      RowAs<decltype(cudaGetMipmappedArrayLevel), GetLevel>("cuMipmappedArrayGetLevel"),
      CUDACHECK_ROW(cuArrayDestroy, kCall<FreeOf<Free::Family::kArray>>).With(kCleanUp),
      CUDACHECK_ROW(cuMipmappedArrayDestroy, kCall<FreeOf<Free::Family::kArray>>).With(kCleanUp),
      CUDACHECK_ROW(cuTexObjectCreate, kCall<NewDriverTexture>),
      CUDACHECK_ROW(cuSurfObjectCreate, kCall<NewDriverSurface>),
      CUDACHECK_ROW(cuTexObjectDestroy, kCall<EndTexture<kTexture>>).With(kCleanUp),
      CUDACHECK_ROW(cuSurfObjectDestroy, kCall<EndTexture<kSurface>>).With(kCleanUp),
  };
}

}  // namespace cudacheck
