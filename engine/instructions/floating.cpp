// Single and double precision. An .approx form gives the correctly rounded result or nearly.
#include <cfenv>
#include <cmath>

#include "engine/instructions/instructions.h"
#include "engine/instructions/small_floats.h"
#include "engine/run/lanewise.h"

namespace cudacheck::engine {
namespace {

template <typename Operator, typename T>
T Arithmetic(T a, T b) {
  return Canonical(Operator()(a, b));
}
template <typename T>
T MultiplyAdd(T a, T b, T c) {
  return Canonical(std::fma(a, b, c));
}
template <typename T>
T SquareRoot(T a) {
  return Canonical(std::sqrt(a));
}
template <typename T>
T ReciprocalRoot(T a) {
  return Canonical(T(1 / std::sqrt(double(a))));
}
template <typename T>
T Negate(T a) {
  return -a;
}
template <typename T>
T Abs(T a) {
  return std::fabs(a);
}
template <typename T>
T CopySign(T sign, T magnitude) {
  return std::copysign(magnitude, sign);
}

enum class Pick : uint8_t { kMin, kMax };

// A NaN operand is ignored, and -0 is less than +0.
template <typename T, Pick kPick>
T Extreme(T a, T b) {
  constexpr bool kMax = kPick == Pick::kMax;
  const auto x = std::bit_cast<Register<T>>(a), y = std::bit_cast<Register<T>>(b);
  // NOLINTNEXTLINE(misc-redundant-expression): only a NaN differs from itself
  const T chosen = ((kMax ? b > a : b < a) | (a != a)) ? b : a;
  return Canonical(a == b ? std::bit_cast<T>(kMax ? x & y : x | y) : chosen);
}
float NaNIfEither(float value, float a, float b) {
  return std::isunordered(a, b) ? Canonical(NAN) : value;
}

float Saturate(float a) { return a > 1 ? 1 : a > 0 ? a : 0; }

// For a divisor beyond 2^126 the hardware's reciprocal is 0.
float DivideRoughly(float a, float b) {
  return Canonical(std::fabs(b) > 0x1p126f ? a * std::copysign(0.0f, b) : a / b);
}

template <typename Operator>
Handler ArithmeticHandler(Width width) {
  return Lanewise<Arithmetic<Operator, float>, Arithmetic<Operator, double>>(width);
}

// The arithmetic is behind a function pointer, so the compiler cannot move it out of the mode.
const Op* RunRounded(Warp& warp, const Op* op) {
  constexpr int kModes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD, FE_TONEAREST};
  SetRounding(kModes[int(op->mode.rounding)]);
  op->inner(warp, op);
  SetRounding(FE_TONEAREST);
  return op + 1;
}

template <float (*Function)(float)>
uint64_t Approximate(const LaneOperands& in) {
  return std::bit_cast<uint32_t>(Canonical(Function(std::bit_cast<float>(uint32_t(in.a)))));
}

// rcp and rsqrt with .approx.ftz.f64 work on the upper 32 bits alone. With a variant it is rsqrt.
uint64_t RoughReciprocal(const LaneOperands& in) {
  const auto upper = [](double value) {
    if (std::fpclassify(value) == FP_SUBNORMAL) value = std::copysign(0.0, value);
    return std::bit_cast<uint64_t>(value) & ~LowBits(32);
  };
  const auto whole = std::bit_cast<double>(in.a), a = std::bit_cast<double>(upper(whole));
  const double result = 1 / (in.mode.variant != 0 ? std::sqrt(a) : a);
  return std::isunordered(whole, result) ? 0x7FFF'FFFF'0000'0000 : upper(result);
}

// The variant has a bit for each class of fpclassify that passes.
uint64_t TestClass(const LaneOperands& in) {
  const int found = in.mode.bits == 32 ? std::fpclassify(std::bit_cast<float>(uint32_t(in.a)))
                                       : std::fpclassify(std::bit_cast<double>(in.a));
  return in.mode.variant >> found & 1;
}

// An instruction's operands and result, with .ftz and .sat applied around it.
class FloatInstruction {
 public:
  explicit FloatInstruction(Builder& b)
      : type(b.TakeType()),
        width(WidthOf(type)),
        b_(b),
        flush_(type == Type::kF32 && b.Take("ftz")),
        saturate_(type == Type::kF32 && b.Take("sat")) {}

  Value Source(size_t index) {
    return flush_ ? EmitFlush(b_, b_.Source(index, type)) : b_.Source(index, type);
  }

  VirtualOp& Emit(Handler handler, std::initializer_list<Value> sources) {
    raw_ = flush_ || saturate_ ? b_.Temporary(width) : b_.Result(0, type);
    return b_.Emit(handler, Spread::kCompute, raw_, sources);
  }

  void EmitRounded(Handler handler, Value a, Value b = Value::kNone, Value c = Value::kNone) {
    const Rounding rounding = TakeRounding(b_).value_or(Rounding::kNearest);
    Op& op = Emit(rounding == Rounding::kNearest ? handler : RunRounded, {a, b, c}).op;
    op.inner = handler;
    op.mode = {.rounding = rounding};
  }

  void Finish() {
    if (!flush_ && !saturate_) return;
    const Value flushed = flush_ ? EmitFlush(b_, raw_) : raw_;
    b_.Copy(
        b_.Result(0, type),
        saturate_ ? b_.Compute(Lanewise<Saturate>(), Spread::kCompute, width, {flushed}) : flushed);
  }

  const Type type;
  const Width width;

 private:
  Builder& b_;
  const bool flush_, saturate_;
  Value raw_ = Value::kNone;  // the result before .ftz and .sat
};

}  // namespace

Value EmitFlush(Builder& b, Value value) {
  if (const auto constant = b.body()[value].constant) return b.Constant(FlushSingle(*constant));
  return b.Compute(Lanewise<FlushSingle>(), Spread::kCompute, Width::k32, {value});
}

void LowerFloatArithmetic(Builder& b) {
  FloatInstruction f(b);
  const std::string& name = b.opcode();
  const Value first = f.Source(1), second = f.Source(2);
  if (name == "div") EmitDivisorCheck(b, second, f.type);
  if (name == "fma" || name == "mad") {
    f.EmitRounded(Lanewise<MultiplyAdd<float>, MultiplyAdd<double>>(f.width), first, second,
                  f.Source(3));
  } else if (name == "div" && f.type == Type::kF32 && b.TakeOneOf({"full", "approx"}) == 1) {
    f.Emit(Lanewise<DivideRoughly>(), {first, second});
  } else {
    f.EmitRounded(name == "add"   ? ArithmeticHandler<std::plus<>>(f.width)
                  : name == "sub" ? ArithmeticHandler<std::minus<>>(f.width)
                  : name == "div" ? ArithmeticHandler<std::divides<>>(f.width)
                                  : ArithmeticHandler<std::multiplies<>>(f.width),
                  first, second);
  }
  f.Finish();
}

void LowerFloatFunction(Builder& b) {
  static constexpr std::pair<std::string_view, LaneFunction> kFunctions[] = {
      {"sin", Approximate<sinf>},
      {"cos", Approximate<cosf>},
      {"lg2", Approximate<log2f>},
      {"ex2", Approximate<exp2f>},
      {"tanh", Approximate<tanhf>}};
  FloatInstruction f(b);
  const std::string& name = b.opcode();
  const Value source = f.Source(1);
  b.Take("approx");
  if (f.type == Type::kF64 && b.Take("ftz")) {
    b.EmitPerLane(RoughReciprocal, {.variant = name == "rsqrt"}, b.Result(0, f.type), {source});
  } else if (name == "rcp") {
    EmitDivisorCheck(b, source, f.type);
    f.EmitRounded(ArithmeticHandler<std::divides<>>(f.width),
                  b.Source({.kind = ptx::Operand::Kind::kInteger, .value = 1}, f.type), source);
  } else if (name == "sqrt") {
    f.EmitRounded(Lanewise<SquareRoot<float>, SquareRoot<double>>(f.width), source);
  } else if (name == "rsqrt") {
    f.Emit(Lanewise<ReciprocalRoot<float>, ReciprocalRoot<double>>(f.width), {source});
  } else {
    if (f.type != Type::kF32) b.Refuse();
    for (const auto& [known, function] : kFunctions) {
      if (name == known) f.Emit(RunPerLane, {source}).op.function = function;
    }
  }
  f.Finish();
}

void LowerFloatSign(Builder& b) {
  FloatInstruction f(b);
  if (b.opcode() == "copysign") {
    f.Emit(Lanewise<CopySign<float>, CopySign<double>>(f.width), {f.Source(1), f.Source(2)});
  } else {
    f.Emit(b.opcode() == "abs" ? Lanewise<Abs<float>, Abs<double>>(f.width)
                               : Lanewise<Negate<float>, Negate<double>>(f.width),
           {f.Source(1)});
  }
  f.Finish();
}

void LowerFloatMinOrMax(Builder& b) {
  FloatInstruction f(b);
  const Handler handler =
      b.opcode() == "max"
          ? Lanewise<Extreme<float, Pick::kMax>, Extreme<double, Pick::kMax>>(f.width)
          : Lanewise<Extreme<float, Pick::kMin>, Extreme<double, Pick::kMin>>(f.width);
  const Value first = f.Source(1), second = f.Source(2);
  if (f.type == Type::kF32 && b.operand_count() == 3 && b.Take("NaN")) {
    f.Emit(Lanewise<NaNIfEither>(),
           {b.Compute(handler, Spread::kCompute, f.width, {first, second}), first, second});
  } else if (b.operand_count() == 4) {
    f.Emit(handler, {b.Compute(handler, Spread::kCompute, f.width, {first, second}), f.Source(3)});
  } else {
    f.Emit(handler, {first, second});
  }
  f.Finish();
}

void LowerTestp(Builder& b) {
  constexpr uint8_t kNormal = 1 << FP_NORMAL | 1 << FP_ZERO, kFinite = kNormal | 1 << FP_SUBNORMAL;
  constexpr uint8_t kClasses[] = {kFinite,     1 << FP_INFINITE, kFinite | 1 << FP_INFINITE,
                                  1 << FP_NAN, kNormal,          1 << FP_SUBNORMAL};
  const Type type = b.TakeType();
  const int test =
      b.TakeOneOf({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  if (test < 0) return b.Refuse();
  b.EmitPerLane(TestClass, {.bits = uint8_t(BitsOf(type)), .variant = kClasses[test]},
                b.Result(0, Type::kPred), {b.Source(1, type)});
}

}  // namespace cudacheck::engine
