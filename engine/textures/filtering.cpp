// The arithmetic here is that of an H100's texture unit, as tests/textures has recorded it.
#include "engine/textures/filtering.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "engine/code/lanes.h"
#include "engine/textures/addressing.h"

namespace cudacheck::engine {
namespace {

// A floating-point format.
struct Precision {
  int fraction_bits, least_exponent;
  int aligned_bits;  // of the fraction, when texels are added
  uint32_t nan;      // as a float
};
constexpr Precision kOfHalf{10, -14, 14, 0x7FFF'E000}, kOfSingle{23, -126, 27, 0x7FFF'FFFF},
    kOfSrgb{10, -14, 7, 0};

// What the unit makes of an sRGB byte, in units of 2^-14. It is within 0.6% of the formula.
constexpr uint16_t kLinearOfSrgb[] = {
    0,     5,     10,    15,    20,    25,    30,    35,    40,    45,    50,    55,    60,
    66,    72,    78,    85,    92,    99,    107,   115,   123,   131,   140,   150,   159,
    169,   180,   190,   201,   213,   224,   236,   250,   262,   276,   290,   304,   318,
    332,   348,   364,   380,   396,   412,   430,   448,   466,   484,   504,   524,   544,
    564,   584,   604,   624,   648,   672,   692,   716,   740,   764,   788,   816,   840,
    864,   896,   920,   944,   976,   1000,  1032,  1064,  1088,  1120,  1152,  1184,  1216,
    1248,  1280,  1312,  1352,  1384,  1416,  1456,  1488,  1528,  1560,  1600,  1640,  1672,
    1712,  1752,  1792,  1832,  1872,  1920,  1952,  2000,  2048,  2080,  2128,  2176,  2224,
    2272,  2320,  2368,  2416,  2464,  2512,  2560,  2608,  2656,  2704,  2752,  2816,  2864,
    2912,  2976,  3024,  3072,  3136,  3184,  3248,  3296,  3360,  3424,  3472,  3536,  3600,
    3664,  3712,  3776,  3840,  3904,  3968,  4032,  4096,  4160,  4224,  4288,  4352,  4416,
    4512,  4576,  4640,  4704,  4768,  4864,  4928,  4992,  5056,  5152,  5216,  5280,  5376,
    5440,  5536,  5600,  5696,  5760,  5824,  5920,  6016,  6080,  6176,  6240,  6336,  6400,
    6496,  6592,  6688,  6752,  6848,  6944,  7008,  7104,  7200,  7296,  7392,  7488,  7584,
    7680,  7744,  7872,  7936,  8064,  8128,  8256,  8320,  8448,  8512,  8640,  8768,  8832,
    8960,  9024,  9152,  9280,  9344,  9472,  9600,  9664,  9792,  9920,  9984,  10112, 10240,
    10304, 10432, 10560, 10688, 10816, 10880, 11008, 11136, 11264, 11392, 11456, 11584, 11712,
    11840, 11968, 12096, 12224, 12352, 12480, 12608, 12736, 12864, 12992, 13120, 13248, 13376,
    13504, 13632, 13760, 13888, 14016, 14144, 14272, 14400, 14528, 14656, 14848, 14976, 15104,
    15232, 15360, 15488, 15616, 15744, 16000, 16128, 16256, 16384};

bool HoldsSigned(const Texture& texture) {
  return texture.shape.format.f == cudaChannelFormatKindSigned;
}
bool HoldsFloats(const Texture& texture) {
  return texture.shape.format.f == cudaChannelFormatKindFloat;
}
bool IsNormalized(const Texture& texture) {
  return texture.sampler.read_mode == cudaReadModeNormalizedFloat;
}
// The last of several channels is alpha, which is linear already.
bool IsSrgb(const Texture& texture, int channel) {
  return texture.sampler.is_srgb != 0 && IsNormalized(texture) && texture.channel_bytes == 1 &&
         !HoldsSigned(texture) && (channel == 0 || channel + 1U != texture.element_bytes);
}

float HalfTexelToFloat(uint32_t bits) {
  const uint32_t sign = (bits & 0x8000) << 16, rest = (bits & 0x7FFF) << 13;
  if ((bits & 0x7C00) == 0x7C00) return std::bit_cast<float>(sign | rest | 0x7F80'0000);
  // The product makes up for the two formats' biases.
  return std::bit_cast<float>(sign | rest) * 0x1p112F;
}

// Rounds towards zero.
uint32_t HalfTowardsZero(float value) {
  constexpr float kLargest = 65504;
  if (std::isnan(value)) return 0x7FFF;
  const uint32_t sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isinf(value)) return sign | 0x7C00;
  const float size = std::min(std::abs(value), kLargest);
  const int exponent = std::max(std::ilogb(size), -14);
  return sign | (((exponent + 14) << 10) + uint32_t(std::ldexp(size, 10 - exponent)));
}

int ExponentOf(double value) { return int(std::bit_cast<uint64_t>(value) >> 52 & 0x7FF) - 1023; }
double TwoToThe(int exponent) { return std::bit_cast<double>(uint64_t(exponent + 1023) << 52); }

// The texels of a quad are aligned to the largest, and lose the bits that this shifts out.
// The sum is rounded once, with ties away from zero.
template <typename Decode>
uint32_t BlendFloats(std::span<const WeightedTexel> texels, Precision precision, Decode decode) {
  std::array<float, Taps::kMost> values;
  std::array<int, 4> largest;
  largest.fill(precision.least_exponent);
  for (size_t i = 0; i < texels.size(); ++i) {
    values[i] = decode(texels[i].bits);
    if (std::abs(values[i]) < std::numeric_limits<float>::min()) values[i] = 0;
    largest[texels[i].quad] =
        std::max(largest[texels[i].quad], std::min(ExponentOf(values[i]), 128));
  }
  double sum = 0;
  for (size_t i = 0; i < texels.size(); ++i) {
    const int unit = largest[texels[i].quad] - precision.aligned_bits;
    const double aligned =
        std::isfinite(values[i]) ? int64_t(values[i] * TwoToThe(-unit)) : double(values[i]);
    sum += aligned * texels[i].weight * TwoToThe(unit - kFractionBits);
  }
  if (std::isnan(sum)) return precision.nan;
  if (std::isfinite(sum)) {
    const int unit = std::max(ExponentOf(sum), precision.least_exponent) - precision.fraction_bits;
    sum = double(int64_t(sum * TwoToThe(-unit) + std::copysign(0.5, sum))) * TwoToThe(unit);
  }
  return std::bit_cast<uint32_t>(float(sum));
}

// Integers of both sizes are blended into 16 bits, and only then become floats.
float BlendIntegers(const Texture& texture, std::span<const WeightedTexel> texels, bool blends) {
  const bool is_signed = HoldsSigned(texture);
  const uint32_t bits = 8 * texture.channel_bytes;
  const auto scaled = [&](int32_t value, uint32_t of_bits) {
    return std::max(float(value) / float(LowBits(of_bits - is_signed)), -1.0F);
  };
  if (!blends) return scaled(Extend(texels.front().bits, bits, is_signed), bits);
  int32_t sum = 0;
  for (const WeightedTexel& texel : texels)
    sum += int32_t(Extend(texel.bits, bits, is_signed)) * texel.weight;
  // This is close to a product with 32767 / (127 * 256).
  if (bits == 8 && is_signed) return scaled(sum + (((sum >> 4) + (sum >> 12) + 4) >> 3), 16);
  if (bits == 8) sum *= 0x101;
  return scaled((sum + kWholeWeight / 2) >> kFractionBits, 16);
}

}  // namespace

uint32_t BorderTexel(const Texture& texture, int channel) {
  const float color = texture.sampler.border[channel];
  if (HoldsFloats(texture) && texture.channel_bytes == 2) return HalfTowardsZero(color);
  if (!IsNormalized(texture)) return std::bit_cast<uint32_t>(color);
  const float inside = std::fmin(std::fmax(color, HoldsSigned(texture) ? -1 : 0), 1);
  // The colour is cut to four more bits than the channel has, before it is scaled and rounded.
  const int bits = 8 * texture.channel_bytes - HoldsSigned(texture);
  const int32_t fixed = std::ldexp(std::abs(inside), bits + 4);
  const int32_t size = (fixed - (fixed >> bits) + 7) >> 4;
  return inside < 0 ? -size : size;
}

uint32_t FilterTexels(const Texture& texture, int channel, std::span<const WeightedTexel> texels,
                      bool blends) {
  const uint32_t first = texels.front().bits;
  if (HoldsFloats(texture) && texture.channel_bytes == 2)
    return blends ? BlendFloats(texels, kOfHalf, HalfTexelToFloat)
                  : std::bit_cast<uint32_t>(HalfTexelToFloat(first));
  if (HoldsFloats(texture)) {
    return blends ? BlendFloats(texels, kOfSingle,
                                [](uint32_t bits) { return std::bit_cast<float>(bits); })
                  : first;
  }
  if (IsSrgb(texture, channel))
    return BlendFloats(texels, kOfSrgb,
                       [](uint32_t bits) { return kLinearOfSrgb[bits] / 16384.0F; });
  if (IsNormalized(texture)) return std::bit_cast<uint32_t>(BlendIntegers(texture, texels, blends));
  return Extend(first, 8 * texture.channel_bytes, HoldsSigned(texture));
}

}  // namespace cudacheck::engine
