#include "engine/instructions/small_floats.h"

#include <algorithm>
#include <cmath>

namespace cudacheck::engine {

double FloatFormat::Decode(uint64_t bits) const {
  const int bias = LowBits(exponent_bits - 1), exponent = (bits & Infinity()) >> fraction_bits;
  const uint64_t fraction = bits & LowBits(fraction_bits);
  double magnitude = fraction != 0 ? NAN : INFINITY;
  if ((bits & Infinity()) != Infinity()) {
    const auto unit =
        std::bit_cast<double>(uint64_t(std::max(exponent, 1) - bias - fraction_bits + 1023) << 52);
    magnitude = unit * double(fraction | uint64_t(exponent != 0) << fraction_bits);
  }
  return (bits & SignBit()) != 0 ? -magnitude : magnitude;
}

uint64_t FloatFormat::Encode(double value, Rounding rounding) const {
  if (std::isnan(value)) return NaN();
  const uint64_t sign = std::signbit(value) ? SignBit() : 0, bits = std::bit_cast<uint64_t>(value);
  if (std::isinf(value)) return sign | Infinity();
  if (value == 0) return sign;
  const int64_t exponent = int64_t(bits >> 52 & 0x7FF) - 1023 + int64_t(LowBits(exponent_bits - 1));
  const uint64_t significand = (bits & LowBits(52)) | uint64_t{1} << 52;
  const int dropped =
      std::min<int64_t>(52 - fraction_bits + std::max<int64_t>(1 - exponent, 0), 60);
  const uint64_t rest = significand & LowBits(dropped), half = uint64_t{1} << (dropped - 1);
  uint64_t result =
      (std::max<int64_t>(exponent - 1, 0) << fraction_bits) + (significand >> dropped);

  const bool nearest = rounding == Rounding::kNearest || rounding == Rounding::kNearestAway;
  const bool outwards = rounding == (sign != 0 ? Rounding::kDown : Rounding::kUp);
  const bool tie_goes_up = rounding == Rounding::kNearestAway || result % 2 == 1;
  result += nearest ? rest > half || (rest == half && tie_goes_up) : outwards && rest != 0;
  return sign | std::min(result, Infinity() - !(nearest || outwards));
}

std::optional<Rounding> TakeRounding(Builder& b) {
  const int index = b.TakeOneOf({"rn", "rz", "rm", "rp", "rna"});
  return index >= 0 ? std::optional(Rounding(index)) : std::nullopt;
}

}  // namespace cudacheck::engine
