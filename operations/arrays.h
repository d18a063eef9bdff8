// CUDA arrays, and the texture and surface objects through which kernels reach them.
//
// The layout of a real array is the hardware's secret. The checker counts its bytes as if its rows,
// slices and mipmap levels lay end to end, and the CPU device stores them that way.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/box.h"
#include "base/range.h"
#include "operations/texture_use.h"

namespace cudacheck {

uint64_t ElementBytes(const cudaChannelFormatDesc& format);
// Whether its channels are integers or floats. The others are compressed, packed or planar.
bool IsPlain(const cudaChannelFormatDesc& format);

struct ArrayShape {
  cudaChannelFormatDesc format{};
  cudaExtent extent{};  // in elements, and 0 in a dimension that the array lacks
  unsigned flags = 0;
  unsigned levels = 0;  // of a mipmapped array

  // Asking for no level gives one, and asking for too many gives all that there can be.
  ArrayShape WithLevels(unsigned wanted) const;
  // Whether the depth counts layers or a cube's faces, which are never blended or halved.
  bool HasLayers() const { return (flags & (cudaArrayLayered | cudaArrayCubemap)) != 0; }
  // Of the first level.
  Box box() const;
  ArrayShape Level(unsigned level) const;
  uint64_t OffsetOfLevel(unsigned level) const;
  uint64_t Bytes() const { return OffsetOfLevel(levels != 0 ? levels : 1); }
};

// What the handle of an array, or of one level of a mipmapped array, stands for.
struct ArrayView {
  Address allocation = 0;  // where it starts
  uint64_t offset = 0;     // of the level
  ArrayShape shape;
  bool is_level = false;

  ArrayView Level(unsigned level) const {
    return {allocation, shape.OffsetOfLevel(level), shape.Level(level), true};
  }
};

// What every toolkit's cudaResourceDesc says.
struct TextureResource {
  static TextureResource From(const cudaResourceDesc& given);
  void StoreIn(cudaResourceDesc& result) const;

  bool IsArray() const {
    return type == cudaResourceTypeArray || type == cudaResourceTypeMipmappedArray;
  }

  cudaResourceType type = cudaResourceTypeArray;
  Address object = 0;  // the array's handle, or the pointer
  cudaChannelFormatDesc format{};
  uint64_t width = 0;  // in bytes for linear memory, and in elements for pitched memory
  uint64_t height = 0, pitch = 0;
};

// A cudaTextureDesc of CUDA 12 and later. That of 11.8 lacks the last member.
struct Sampler {
  static size_t BytesIn(int toolkit) {
    return toolkit < 12000 ? offsetof(Sampler, is_seamless) : sizeof(Sampler);
  }

  std::array<int, 3> address_modes{};
  int filter = 0, read_mode = 0, is_srgb = 0;
  std::array<float, 4> border{};
  int is_normalized = 0;
  unsigned most_anisotropy = 0;
  int level_filter = 0;
  float level_bias = 0, least_level = 0, most_level = 0;
  int blends_levels_fully = 0, is_seamless = 0;
};
#if CUDART_VERSION >= 12000
static_assert(sizeof(Sampler) == sizeof(cudaTextureDesc));
#endif

struct CreateTexture {
  TextureKind kind = TextureKind::kTexture;
  unsigned long long* result = nullptr;
  // Empty where the program passed null.
  std::optional<TextureResource> resource;
  std::optional<Sampler> sampler;
  bool has_view = false;
};

struct DestroyTexture {
  TextureKind kind = TextureKind::kTexture;
  uint64_t handle = 0;
};

}  // namespace cudacheck
