// Adds floats to a value that is not known yet, so that workers can do so side by side.
//
// The floats between two powers of two are evenly spaced. While a sum stays among them, each
// addition moves it by a number of steps that depends only on the operand and, in a tie, on whether
// the sum's last bit is set. So two trial sums, from a guess and from its neighbour, tell exactly
// what the same additions would make of any value near the guess.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <span>

namespace cudacheck::engine {

// Values are given and returned as their bits. The operands must not differ in sign, so that the
// ends of the sum's path tell where it has been.
class FloatSum {
 public:
  explicit FloatSum(uint32_t guess = 0)
      : trials_{std::bit_cast<float>(guess & ~1u), std::bit_cast<float>(guess | 1)},
        start_(guess & ~1u) {}

  static bool HaveOneSign(std::span<const uint32_t> operands) {
    int has_negative = 0, has_positive = 0;
    for (const uint32_t operand : operands) {
      has_negative |= std::bit_cast<float>(operand) < 0;
      has_positive |= std::bit_cast<float>(operand) > 0;
    }
    return (has_negative & has_positive) == 0;
  }

  void Add(uint32_t operand) {
    trials_ += std::bit_cast<float>(operand);
    is_empty_ = false;
  }

  // What the additions, in their order, make of `value`. Empty if the trials cannot tell.
  std::optional<uint32_t> From(uint32_t value) const {
    if (is_empty_) return value;
    const uint32_t exponent = start_ >> kFractionBits & 0xFF;
    if (exponent < kLeastExponent || exponent == 0xFF) return std::nullopt;
    const uint32_t shift = (value & ~1u) - start_;
    const auto sum = std::bit_cast<uint32_t>(float{trials_[value & 1]});
    if (!IsInside(value) || !IsInside(sum) || !IsInside(sum + shift)) return std::nullopt;
    return sum + shift;
  }

 private:
  static constexpr int kFractionBits = 23;
  // From here on it makes no difference that a GPU flushes subnormal operands.
  static constexpr uint32_t kLeastExponent = 40;

  // Just below a power of two the steps are finer, so that does not count.
  bool IsInside(uint32_t bits) const {
    return (((bits - 1) ^ start_) | (bits ^ start_)) >> kFractionBits == 0;
  }

  float trials_ [[gnu::vector_size(8)]];  // by the last bit of their start
  uint32_t start_;
  bool is_empty_ = true;
};

}  // namespace cudacheck::engine
