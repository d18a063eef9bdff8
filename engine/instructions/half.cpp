// Arithmetic on f16 and bf16, single or in pairs.
#include <algorithm>
#include <cmath>

#include "engine/instructions/instructions.h"
#include "engine/instructions/small_floats.h"

namespace cudacheck::engine {
namespace {

double Extreme(double a, double b, bool max) {
  if (a == b) return std::signbit(a) == max ? b : a;
  return max ? std::fmax(a, b) : std::fmin(a, b);
}

using HalfFunction = double (*)(double a, double b, double c);

constexpr std::pair<std::string_view, HalfFunction> kFunctions[] = {
    {"add", [](double a, double b, double) { return AddRoundingToOdd(a, b); }},
    {"sub", [](double a, double b, double) { return AddRoundingToOdd(a, -b); }},
    {"mul", [](double a, double b, double) { return a * b; }},
    {"fma", [](double a, double b, double c) { return AddRoundingToOdd(a * b, c); }},
    {"min", [](double a, double b, double) { return Extreme(a, b, false); }},
    {"max", [](double a, double b, double) { return Extreme(a, b, true); }},
    {"neg", [](double a, double, double) { return -a; }},
    {"abs", [](double a, double, double) { return std::fabs(a); }},
    {"ex2", [](double a, double, double) { return std::exp2(a); }},
    {"tanh", [](double a, double, double) { return std::tanh(a); }},
};

// bits: the type. variant: the row of kFunctions. is_signed: a NaN operand wins.
uint64_t ComputeHalves(const LaneOperands& in) {
  const Mode mode = in.mode;
  const FloatFormat format = FormatOf(Type(mode.bits));
  const auto compute = [&](int shift) {
    const auto decode = [&](uint64_t bits) {
      return format.Decode(mode.flush ? format.Flush(bits >> shift) : bits >> shift);
    };
    const double a = decode(in.a), b = decode(in.b);
    double value = kFunctions[mode.variant].second(a, b, decode(in.c));
    if (mode.is_signed && std::isunordered(a, b)) value = NAN;
    if (mode.saturate) value = value > 0 ? std::min(value, 1.0) : 0;
    if (mode.relu && value <= 0) value = 0;
    return (mode.flush ? format.Flush(format.Encode(value)) : format.Encode(value)) << shift;
  };
  return compute(0) | (IsPair(Type(mode.bits)) ? compute(16) : 0);
}

}  // namespace

void LowerHalf(Builder& b) {
  const auto* row =
      std::ranges::find(kFunctions, b.opcode(), [](auto& each) { return each.first; });
  if (row == std::end(kFunctions)) return b.Refuse();
  const Type type = b.TakeType();
  b.TakeOneOf({"rn", "approx"});
  const Mode mode{.bits = uint8_t(type),
                  .variant = uint8_t(row - kFunctions),
                  .is_signed = b.Take("NaN"),
                  .flush = b.Take("ftz"),
                  .saturate = b.Take("sat"),
                  .relu = b.Take("relu")};
  const auto source = [&](size_t i) {
    return i < b.operand_count() ? b.Source(i, type) : Value::kNone;
  };
  b.EmitPerLane(ComputeHalves, mode, b.Result(0, type), {source(1), source(2), source(3)},
                IsPair(type) ? Spread::kHalves : Spread::kCompute);
}

}  // namespace cudacheck::engine
