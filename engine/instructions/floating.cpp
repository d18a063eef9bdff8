// Single and double precision. An .approx form gives the correctly rounded result or nearly.
#include <cmath>

#include "engine/instructions/instructions.h"
#include "engine/instructions/small_floats.h"
#include "engine/instructions/transcendental.h"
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

float WithProductsSign(float magnitude, uint32_t a, uint32_t b) {
  const auto sign = uint32_t((a ^ b) & kSingle.SignBit());
  return Canonical(std::bit_cast<float>(std::bit_cast<uint32_t>(magnitude) | sign));
}

// For a divisor beyond 2^126 the hardware's reciprocal is 0.
float DivideRoughly(float a, float b) {
  return Canonical(std::fabs(b) > 0x1p126f ? a * std::copysign(0.0f, b) : a / b);
}

template <typename Operator>
Handler ArithmeticHandler(Width width) {
  return Lanewise<Arithmetic<Operator, float>, Arithmetic<Operator, double>>(width);
}

// Null for any other opcode.
Handler ArithmeticHandlerOf(std::string_view opcode, Width width) {
  if (opcode == "add") return ArithmeticHandler<std::plus<>>(width);
  if (opcode == "sub") return ArithmeticHandler<std::minus<>>(width);
  if (opcode == "mul") return ArithmeticHandler<std::multiplies<>>(width);
  if (opcode == "div") return ArithmeticHandler<std::divides<>>(width);
  if (opcode != "fma" && opcode != "mad") return nullptr;
  return Lanewise<MultiplyAdd<float>, MultiplyAdd<double>>(width);
}

// The arithmetic is behind a function pointer, so the compiler cannot move it out of the mode.
const Op* RunRounded(Warp& warp, const Op* op) {
  SetRounding(op->mode.rounding);
  const bool ran_freely = std::exchange(warp.runs_freely, false);
  op->inner(warp, op);
  warp.runs_freely = ran_freely;
  SetRounding(Rounding::kNearest);
  return op + 1;
}

void SetRoundingOf(Op& op, Rounding rounding) {
  op.inner = op.run;
  op.mode = {.rounding = rounding};
  if (rounding != Rounding::kNearest) op.run = RunRounded;
}

// rcp and rsqrt with .approx.ftz.f64 work on the upper 32 bits alone.
template <bool kOfRoot>
uint64_t RoughReciprocal(double whole) {
  const auto upper = [](double value) {
    const auto bits = std::bit_cast<uint64_t>(value);
    return bits & (std::fabs(value) < 0x1p-1022 ? uint64_t{1} << 63 : ~LowBits(32));
  };
  const auto a = std::bit_cast<double>(upper(whole));
  const double result = 1 / (kOfRoot ? std::sqrt(a) : a);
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
    SetRoundingOf(Emit(handler, {a, b, c}).op, rounding);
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
  const Handler handler = ArithmeticHandlerOf(name, f.width);
  if (handler == nullptr) return b.Refuse();
  if (name == "div" && f.type == Type::kF32 && b.TakeOneOf({"full", "approx"}) == 1) {
    f.Emit(Lanewise<DivideRoughly>(), {first, second});
  } else {
    f.EmitRounded(handler, first, second,
                  name == "fma" || name == "mad" ? f.Source(3) : Value::kNone);
  }
  f.Finish();
}

// Each word of an f32x2 is computed by itself, so that an undefined one does not spoil the other.
void LowerFloatPairs(Builder& b) {
  const Handler handler = ArithmeticHandlerOf(b.opcode(), Width::k32);
  if (handler == nullptr) return b.Refuse();
  const Rounding rounding = TakeRounding(b).value_or(Rounding::kNearest);
  const bool flush = b.Take("ftz");
  const auto flushed = [&](Value value) { return flush ? EmitFlush(b, value) : value; };
  const auto compute = [&](int word) {
    const auto source = [&](size_t index) {
      const Value value = b.Temporary(Width::k32);
      EmitWordOf(b, value, b.Source(index, Type::kB64), word);
      return flushed(value);
    };
    const Value result = b.Temporary(Width::k32);
    SetRoundingOf(b.Emit(handler, Spread::kCompute, result,
                         {source(1), source(2), b.opcode() == "fma" ? source(3) : Value::kNone})
                      .op,
                  rounding);
    return flushed(result);
  };
  const Value low = compute(0), high = compute(1);
  EmitJoin(b, b.Result(0, Type::kB64), low, high);
}

void LowerFloatFunction(Builder& b) {
  const std::pair<std::string_view, Handler> functions[] = {{"sin", Lanewise<Sine<false>>()},
                                                            {"cos", Lanewise<Sine<true>>()},
                                                            {"lg2", Lanewise<Log2>()},
                                                            {"ex2", Lanewise<Exp2>()},
                                                            {"tanh", Lanewise<Tanh>()}};
  FloatInstruction f(b);
  const std::string& name = b.opcode();
  const Value source = f.Source(1);
  b.Take("approx");
  if (f.type == Type::kF64 && b.Take("ftz")) {
    b.Emit(name == "rsqrt" ? Lanewise<RoughReciprocal<true>>() : Lanewise<RoughReciprocal<false>>(),
           Spread::kCompute, b.Result(0, f.type), {source});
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
    for (const auto& [known, handler] : functions) {
      if (name == known) f.Emit(handler, {source});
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
  const bool is_single = f.type == Type::kF32;
  const bool keeps_nan = is_single && b.Take("NaN"), of_magnitudes = is_single && b.Take("abs");
  const auto compute = [&](Handler each, std::initializer_list<Value> sources) {
    return b.Compute(each, Spread::kCompute, f.width, sources);
  };
  const auto source = [&](size_t index) {
    return of_magnitudes ? compute(Lanewise<Abs<float>>(), {f.Source(index)}) : f.Source(index);
  };
  Value best = source(1);
  for (size_t index = 2; index < b.operand_count(); ++index) {
    const Value next = source(index), chosen = compute(handler, {best, next});
    best = keeps_nan ? compute(Lanewise<NaNIfEither>(), {chosen, best, next}) : chosen;
  }
  if (of_magnitudes && b.Take("xorsign")) {
    best = compute(Lanewise<WithProductsSign>(), {best, f.Source(1), f.Source(2)});
  }
  // It is one of the operands, which have been flushed.
  b.Copy(b.Result(0, f.type), best);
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
