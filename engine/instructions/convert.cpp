// cvt.
#include <algorithm>
#include <cmath>

#include "engine/instructions/instructions.h"
#include "engine/instructions/small_floats.h"
#include "engine/run/lanewise.h"

namespace cudacheck::engine {
namespace {

// The common conversions, as vector code.

template <typename To, typename From>
To Cast(From value) {
  return To(value);
}

float Narrow(double value) { return Canonical(float(value)); }

template <typename T>
int32_t Truncate(T value) {
  constexpr T kLimit = 0x1p31;
  const T inside = std::fabs(value) < kLimit ? value : 0;
  return int32_t(inside) | (-int32_t(value >= kLimit) & INT32_MAX) |
         (-int32_t(value <= -kLimit) & INT32_MIN);
}

template <typename T>
T ToIntegral(T value, Rounding rounding) {
  switch (rounding) {
    case Rounding::kZero:
      return std::trunc(value);
    case Rounding::kDown:
      return std::floor(value);
    case Rounding::kUp:
      return std::ceil(value);
    default:
      return std::nearbyint(value);
  }
}

template <Rounding kRounding>
float Integral(float value) {
  return value == value ? ToIntegral(value, kRounding) : Canonical(value);
}

Handler VectorHandler(Type to, Type from, Rounding rounding, bool integral) {
  const auto is = [&](Type a, Type b) { return to == a && from == b; };
  if (integral) {
    if (is(Type::kS32, Type::kF32) && rounding == Rounding::kZero)
      return Lanewise<Truncate<float>>();
    if (!is(Type::kF32, Type::kF32)) return nullptr;
    const Handler handlers[] = {
        Lanewise<Integral<Rounding::kNearest>>(), Lanewise<Integral<Rounding::kZero>>(),
        Lanewise<Integral<Rounding::kDown>>(), Lanewise<Integral<Rounding::kUp>>()};
    return handlers[int(rounding)];
  }
  if (rounding != Rounding::kNearest) return nullptr;
  if (is(Type::kF32, Type::kS32)) return Lanewise<Cast<float, int32_t>>();
  if (is(Type::kF32, Type::kU32)) return Lanewise<Cast<float, uint32_t>>();
  if (is(Type::kF64, Type::kS32)) return Lanewise<Cast<double, int32_t>>();
  if (is(Type::kF64, Type::kF32)) return Lanewise<Cast<double, float>>();
  return is(Type::kF32, Type::kF64) ? Lanewise<Narrow>() : nullptr;
}

// All other conversions go lane by lane. They use the Mode in their own way: `bits` is the source's
// Type, `variant` the result's, and `is_signed` says to round to an integer.

uint64_t ClampTo(Type type, bool negative, uint64_t magnitude) {
  if (!IsSigned(type)) return negative ? 0 : std::min(magnitude, LowBits(BitsOf(type)));
  const uint64_t most = LowBits(BitsOf(type) - 1);
  return negative ? 0 - std::min(magnitude, most + 1) : std::min(magnitude, most);
}

uint64_t Encode(double value, Mode mode) {
  const auto to = Type(mode.variant);
  if (mode.saturate) value = value > 0 ? std::min(value, 1.0) : 0;
  if (mode.relu && value <= 0) value = 0;
  if (to == Type::kF64) return std::bit_cast<uint64_t>(value);
  const uint64_t bits = FormatOf(to).Encode(value, mode.rounding);
  return mode.flush && to == Type::kF32 ? kSingle.Flush(bits) : bits;
}

uint64_t FromInteger(const LaneOperands& in) {
  const auto from = Type(in.mode.bits), to = Type(in.mode.variant);
  const uint64_t value = Extend(in.a, BitsOf(from), IsSigned(from));
  const bool negative = IsSigned(from) && int64_t(value) < 0;
  const uint64_t magnitude = negative ? 0 - value : value;
  if (!IsFloat(to)) return ClampTo(to, negative, magnitude);

  const int dropped = std::max(int(std::bit_width(magnitude)) - 53, 0);
  const uint64_t rest = magnitude & LowBits(dropped), half = LowBits(dropped) / 2 + 1;
  uint64_t kept = magnitude >> dropped;
  if (to != Type::kF64) {
    kept |= rest != 0;  // so that the one real rounding, in Encode, is right
  } else if (in.mode.rounding == Rounding::kNearest) {
    kept += rest > half || (rest == half && kept % 2 == 1);
  } else {
    kept += rest != 0 && in.mode.rounding == (negative ? Rounding::kDown : Rounding::kUp);
  }
  const double result = double(kept) * double(1 << dropped);
  return Encode(negative ? -result : result, in.mode);
}

uint64_t FromFloat(const LaneOperands& in) {
  const auto from = Type(in.mode.bits), to = Type(in.mode.variant);
  const auto decode = [&](uint64_t bits) {
    if (from == Type::kF64) return std::bit_cast<double>(bits);
    return FormatOf(from).Decode(in.mode.flush && from == Type::kF32 ? kSingle.Flush(bits) : bits);
  };
  if (IsPair(to)) return Encode(decode(in.a), in.mode) << 16 | Encode(decode(in.b), in.mode);
  const double value =
      in.mode.is_signed ? ToIntegral(decode(in.a), in.mode.rounding) : decode(in.a);
  if (IsFloat(to)) return Encode(value, in.mode);
  if (std::isnan(value)) {
    return from == Type::kF64 || BitsOf(to) == 64
               ? Extend(uint64_t{1} << (BitsOf(to) - 1), BitsOf(to), IsSigned(to))
               : 0;
  }
  const double magnitude = std::fabs(value);
  return ClampTo(to, value < 0, magnitude < 0x1p64 ? uint64_t(magnitude) : ~uint64_t{0});
}

uint64_t ToTensorFloat(const LaneOperands& in) {
  return kTensorFloat.Encode(kSingle.Decode(in.a), in.mode.rounding) << 13;
}

void LowerResize(Builder& b, Type to, Type from) {
  const Value result = b.Result(0, to), source = b.Source(1, from);
  if (BitsOf(to) >= 32 && BitsOf(to) > BitsOf(from)) return EmitResize(b, result, source, from);
  if (BitsOf(to) <= BitsOf(from)) return EmitResize(b, result, source, to);
  const Value widened = b.Temporary(Width::k32);
  EmitResize(b, widened, source, from);
  EmitResize(b, result, widened, to);
}

}  // namespace

void LowerConvert(Builder& b) {
  const int integral = b.TakeOneOf({"rni", "rzi", "rmi", "rpi"});  // in the order of Rounding
  const Rounding rounding =
      integral >= 0 ? Rounding(integral) : TakeRounding(b).value_or(Rounding::kNearest);
  if (b.Take("tf32")) {
    b.EmitPerLane(ToTensorFloat, {.rounding = rounding}, b.Result(0, Type::kB32),
                  {b.Source(1, b.TakeType())});
    return;
  }
  const Type to = b.TakeType(), from = b.TakeType();
  if (IsPair(from)) return b.Refuse();
  const Mode mode{.bits = uint8_t(from),
                  .variant = uint8_t(to),
                  .rounding = rounding,
                  .is_signed = integral >= 0,
                  .flush = b.Take("ftz"),
                  .saturate = b.Take("sat"),
                  .relu = b.Take("relu")};
  if (!IsFloat(to) && !IsFloat(from) && !mode.saturate) return LowerResize(b, to, from);
  const Value result = b.Result(0, to), source = b.Source(1, from);
  const Handler handler = VectorHandler(to, from, rounding, mode.is_signed);
  if (handler != nullptr && !mode.saturate && !mode.relu && (!mode.flush || from != Type::kF64)) {
    b.Emit(handler, Spread::kCompute, result,
           {mode.flush && from == Type::kF32 ? EmitFlush(b, source) : source});
    return;
  }
  b.EmitPerLane(IsFloat(from) ? FromFloat : FromInteger, mode, result,
                {source, IsPair(to) ? b.Source(2, from) : Value::kNone},
                IsPair(to) ? Spread::kPack : Spread::kCompute);
}

}  // namespace cudacheck::engine
