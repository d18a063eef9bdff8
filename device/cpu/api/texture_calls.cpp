// Texture and surface objects.
#include <algorithm>
#include <cstring>

#include "device/cpu/api/api.h"

namespace cudacheck::cpu::cudart {
namespace {

// The driver's limit, which is higher than the card's attribute.
constexpr uint64_t kMostLinearElements = uint64_t{1} << 30;

// The runtime does not ask whether there is memory at the address, nor how much.
cudaError_t CheckMemory(Runtime& runtime, const TextureResource& resource) {
  const bool is_linear = resource.type == cudaResourceTypeLinear;
  if (!is_linear && resource.type != cudaResourceTypePitch2D) return cudaErrorInvalidValue;
  if (cudaError_t status = CheckFormat(runtime, resource.format)) return status;
  const bool fits = is_linear
                        ? resource.width / ElementBytes(resource.format) <= kMostLinearElements
                        : resource.width <= LimitOf(cudaDevAttrMaxTexture2DLinearWidth) &&
                              resource.height <= LimitOf(cudaDevAttrMaxTexture2DLinearHeight) &&
                              resource.pitch <= LimitOf(cudaDevAttrMaxTexture2DLinearPitch);
  const bool is_aligned = resource.object % LimitOf(cudaDevAttrTextureAlignment) == 0 &&
                          resource.pitch % LimitOf(cudaDevAttrTexturePitchAlignment) == 0;
  return resource.object != 0 && fits && is_aligned ? cudaSuccess : cudaErrorInvalidValue;
}

bool CanConvert(const cudaChannelFormatDesc& format) {
  return format.f != cudaChannelFormatKindFloat && format.x <= 16;
}

// Also brings the switches into the form in which the runtime gives them back.
cudaError_t CheckSampler(Sampler& sampler, const cudaChannelFormatDesc& format) {
  if (sampler.read_mode != cudaReadModeNormalizedFloat) sampler.read_mode = cudaReadModeElementType;
  for (int* flag : {&sampler.is_srgb, &sampler.is_normalized}) *flag = *flag != 0;
  const bool converts = sampler.read_mode == cudaReadModeNormalizedFloat;
  const bool is_integer = format.f != cudaChannelFormatKindFloat;
  const bool can_convert = CanConvert(format);
  if (sampler.filter == cudaFilterModeLinear && is_integer && !(converts && can_convert))
    return cudaErrorInvalidFilterSetting;
  if (converts && !can_convert) return cudaErrorInvalidNormSetting;
  const auto is_mode = [](unsigned mode) { return mode <= cudaAddressModeBorder; };
  const auto is_filter = [](unsigned filter) { return filter <= cudaFilterModeLinear; };
  const bool is_valid = std::ranges::all_of(sampler.address_modes, is_mode) &&
                        is_filter(sampler.filter) && is_filter(sampler.level_filter);
  return is_valid ? cudaSuccess : cudaErrorInvalidValue;
}

template <TextureKind kKind>
cudaError_t GetResource(Runtime& runtime, cudaResourceDesc* result, uint64_t handle) {
  const engine::Texture* texture = runtime.memory->textures.Find(handle, kKind);
  if (result == nullptr || texture == nullptr) return cudaErrorInvalidValue;
  texture->resource.StoreIn(*result);
  return cudaSuccess;
}

cudaError_t GetSampler(Runtime& runtime, const Call& call, cudaTextureDesc* result,
                       uint64_t handle) {
  const engine::Texture* texture = runtime.memory->textures.Find(handle, TextureKind::kTexture);
  if (texture == nullptr) return cudaErrorInvalidValue;
  if (result == nullptr) return cudaErrorInvalidResourceHandle;
  std::memcpy(result, &texture->sampler, Sampler::BytesIn(call.entry.library->RuntimeVersion()));
  return cudaSuccess;
}

// No texture here has one.
cudaError_t GetView(Runtime& runtime, cudaResourceViewDesc* result, uint64_t handle) {
  if (result == nullptr || !runtime.memory->textures.Find(handle, TextureKind::kTexture))
    return cudaErrorInvalidValue;
  std::memset(result, 0, offsetof(cudaResourceViewDesc, lastLayer) + sizeof result->lastLayer);
  return cudaSuccess;
}

cudaError_t GetLinearMaxWidth(Runtime& runtime, size_t* result, const cudaChannelFormatDesc* format,
                              int device) {
  if (cudaError_t status = runtime.CheckDevice(device)) return status;
  if (format == nullptr) return cudaErrorInvalidValue;
  if (cudaError_t status = CheckFormat(runtime, *format)) return status;
  return Give(result, kMostLinearElements);
}

}  // namespace

cudaError_t Perform(Runtime& runtime, Operation& operation, CreateTexture& request) {
  if (request.result == nullptr || !request.resource) return cudaErrorInvalidValue;
  const TextureResource& resource = *request.resource;
  const bool is_surface = request.kind == TextureKind::kSurface;
  if (is_surface && resource.type != cudaResourceTypeArray) return cudaErrorInvalidValue;
  if (!is_surface && !request.sampler) return cudaErrorInvalidResourceHandle;
  ArrayView array{.shape = {resource.format}};
  if (resource.IsArray()) {
    const ArrayView* found = runtime.arrays.Find(resource.object);
    const bool is_mipmapped = resource.type == cudaResourceTypeMipmappedArray;
    if (found == nullptr || is_mipmapped != (found->shape.levels != 0))
      return cudaErrorInvalidResourceHandle;
    array = *found;
  } else if (cudaError_t status = CheckMemory(runtime, resource)) {
    return status;
  }
  if (request.sampler) {
    // The driver converts by default, and only what can be converted.
    if (operation.call.from_driver && !CanConvert(array.shape.format))
      request.sampler->read_mode = cudaReadModeElementType;
    if (cudaError_t status = CheckSampler(*request.sampler, array.shape.format)) return status;
    if (request.sampler->is_seamless != 0 && (array.shape.flags & cudaArrayCubemap) != 0)
      return runtime.Unsupported("seamless cubemaps");
  }
  if (request.has_view) return runtime.Unsupported("resource views of textures");
  *request.result = NextHandleValue();
  runtime.memory->textures.Add(*request.result, {request, array, operation.device});
  return cudaSuccess;
}

cudaError_t Perform(Runtime& runtime, Operation&, const DestroyTexture& request) {
  engine::TextureTable& textures = runtime.memory->textures;
  if (textures.Find(request.handle, request.kind) == nullptr) return cudaSuccess;
  textures.Destroy(request.handle, runtime.launches);
  runtime.executor.shortcuts().ForgetLaunchesUpTo(runtime.launches);
  if (runtime.scheduler.IsIdle()) textures.DropDestroyed();
  return cudaSuccess;
}

std::vector<Row> TextureCalls() {
  using enum TextureKind;
  return {
      CUDACHECK_QUERY(cudaGetTextureObjectResourceDesc, GetResource<kTexture>),
      CUDACHECK_QUERY(cudaGetSurfaceObjectResourceDesc, GetResource<kSurface>),
      CUDACHECK_QUERY(cudaGetTextureObjectTextureDesc, GetSampler),
      CUDACHECK_QUERY(cudaGetTextureObjectResourceViewDesc, GetView),
      CUDACHECK_QUERY(cudaDeviceGetTexture1DLinearMaxWidth, GetLinearMaxWidth),
  };
}

}  // namespace cudacheck::cpu::cudart
