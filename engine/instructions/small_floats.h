// The 16-bit floating-point formats, by way of double.
#pragma once

#include <cstdint>

#include "engine/decode/builder.h"

namespace cudacheck::engine {

struct FloatFormat {
  int exponent_bits, fraction_bits;

  uint64_t SignBit() const { return uint64_t{1} << (exponent_bits + fraction_bits); }
  uint64_t Infinity() const { return LowBits(exponent_bits) << fraction_bits; }
  uint64_t NaN() const { return SignBit() - 1; }

  double Decode(uint64_t bits) const;
  uint64_t Encode(double value, Rounding rounding = Rounding::kNearest) const;
  uint64_t Flush(uint64_t bits) const { return (bits & Infinity()) == 0 ? bits & SignBit() : bits; }
};

inline constexpr FloatFormat kHalf{5, 10}, kBfloat{8, 7}, kTensorFloat{8, 10}, kSingle{8, 23};

inline FloatFormat FormatOf(Type type) {
  return type == Type::kF32 ? kSingle : type <= Type::kF16x2 ? kHalf : kBfloat;
}
inline bool IsPair(Type type) { return type == Type::kF16x2 || type == Type::kBf16x2; }

// a + b, with an inexact result made odd so that a later, narrower rounding is still right.
double AddRoundingToOdd(double a, double b);
// The sum of two values, or pairs, of a 16-bit type.
uint64_t AddHalves(Type type, uint64_t a, uint64_t b);

// .rn, .rz, .rm or .rp; with `to_integer`, .rni and so on.
std::optional<Rounding> TakeRounding(Builder& b, bool to_integer = false);

}  // namespace cudacheck::engine
