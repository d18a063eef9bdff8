#include "engine/run/float_sum.h"

#include <gtest/gtest.h>

#include <bit>
#include <limits>
#include <random>
#include <vector>

namespace cudacheck::engine {
namespace {

uint32_t BitsOfFloat(float value) { return std::bit_cast<uint32_t>(value); }

std::optional<uint32_t> Predicted(float guess, const std::vector<float>& operands, float value) {
  FloatSum sum(BitsOfFloat(guess));
  for (const float operand : operands) sum.Add(BitsOfFloat(operand));
  return sum.From(BitsOfFloat(value));
}

TEST(FloatSum, RoundsTiesAsTheRealSumWould) {
  constexpr float kBase = 0x1p23f;  // from here on the steps are 1
  EXPECT_EQ(Predicted(kBase + 10, {0.5f}, kBase + 100), BitsOfFloat(kBase + 100));
  EXPECT_EQ(Predicted(kBase + 10, {0.5f}, kBase + 101), BitsOfFloat(kBase + 102));
}

TEST(FloatSum, CannotTellOnceThePathMeetsAPowerOfTwo) {
  EXPECT_EQ(Predicted(600, {60, 40}, 900), BitsOfFloat(1000));
  EXPECT_EQ(Predicted(600, {60, 40}, 1000), std::nullopt);
  EXPECT_EQ(Predicted(600, {1}, -600), std::nullopt);
  EXPECT_EQ(Predicted(0, {1}, 0), std::nullopt);
  EXPECT_EQ(Predicted(600, {std::numeric_limits<float>::quiet_NaN()}, 600), std::nullopt);
  EXPECT_EQ(Predicted(0, {}, 7), BitsOfFloat(7));
}

TEST(FloatSum, ZerosGoWithEitherSign) {
  EXPECT_TRUE(FloatSum::HaveOneSign(std::vector{BitsOfFloat(-0.0f), BitsOfFloat(2)}));
  EXPECT_FALSE(FloatSum::HaveOneSign(std::vector{BitsOfFloat(-1), BitsOfFloat(2)}));
}

TEST(FloatSum, AgreesWithAddingOneByOne) {
  constexpr int kTries = 200'000;
  std::mt19937 random(1);
  const auto between = [&](int least, int most) {
    return std::uniform_int_distribution(least, most)(random);
  };
  int told = 0;
  for (int i = 0; i < kTries; ++i) {
    // Eighths of a step give many ties, and the values lie near the ends of their range.
    const float sign = i % 2 == 0 ? 1 : -1, edge = i % 4 < 2 ? 0x1p23f : 0x1p24f - 60;
    const float guess = sign * (edge + float(between(-4, 64)));
    const float value = sign * (edge + float(between(-4, 64)));
    const float direction = i % 8 < 4 ? 1 : -1;
    std::vector<float> operands(between(1, 8));
    float expected = value;
    for (float& operand : operands) expected += operand = direction * float(between(0, 40)) / 8;
    const std::optional<uint32_t> predicted = Predicted(guess, operands, value);
    told += predicted.has_value();
    ASSERT_EQ(predicted.value_or(BitsOfFloat(expected)), BitsOfFloat(expected)) << "try " << i;
  }
  EXPECT_GT(told, kTries / 2);
}

}  // namespace
}  // namespace cudacheck::engine
