// Floating-point formats narrower than double, by way of double.
#pragma once

#include <cstdint>

#include "engine/decode/builder.h"

namespace cudacheck::engine {

struct FloatFormat {
  int exponent_bits, fraction_bits;

  constexpr uint64_t SignBit() const { return uint64_t{1} << (exponent_bits + fraction_bits); }
  constexpr uint64_t Infinity() const { return LowBits(exponent_bits) << fraction_bits; }
  constexpr uint64_t NaN() const { return SignBit() - 1; }

  double Decode(uint64_t bits) const;
  uint64_t Encode(double value, Rounding rounding = Rounding::kNearest) const;
  uint64_t Flush(uint64_t bits) const { return (bits & Infinity()) == 0 ? bits & SignBit() : bits; }
};

inline constexpr FloatFormat kHalf{5, 10}, kBfloat{8, 7}, kTensorFloat{8, 10}, kSingle{8, 23};

// As kSingle.Flush, but in 32 bits, which makes vector code of half the length.
inline uint32_t FlushSingle(uint32_t bits) {
  return (bits & uint32_t(kSingle.Infinity())) == 0 ? bits & uint32_t(kSingle.SignBit()) : bits;
}
// A GPU has one single-precision NaN, whose sign is clear.
inline float Canonical(float value) {
  return value == value ? value : std::bit_cast<float>(uint32_t(kSingle.NaN()));
}
inline double Canonical(double value) { return value; }

inline FloatFormat FormatOf(Type type) {
  return type == Type::kF32 ? kSingle : type <= Type::kF16x2 ? kHalf : kBfloat;
}
inline bool IsPair(Type type) { return type == Type::kF16x2 || type == Type::kBf16x2; }

// The sum of two values, or pairs, of a 16-bit type.
uint64_t AddHalves(Type type, uint64_t a, uint64_t b);

// .rn, .rz, .rm, .rp or .rna.
std::optional<Rounding> TakeRounding(Builder& b);

}  // namespace cudacheck::engine
