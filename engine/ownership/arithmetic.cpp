#include "engine/ownership/arithmetic.h"

namespace cudacheck::engine::ownership {
namespace {

using enum Action;

Integer Plus(const Integer& a, const Integer& b) { return a && b ? a->Plus(*b) : std::nullopt; }
Integer Plus(const Integer& a, int64_t b) { return Plus(a, Linear::Constant(b)); }
Integer Times(const Integer& a, int64_t factor) { return a ? a->Times(factor) : std::nullopt; }
Integer Minus(const Integer& a, const Integer& b) { return Plus(a, Times(b, -1)); }

std::optional<int64_t> ConstantOf(const Integer& integer) {
  return integer ? integer->constant() : std::nullopt;
}

Integer Product(const Integer& a, const Integer& b) {
  if (const auto factor = ConstantOf(a)) return Times(b, *factor);
  if (const auto factor = ConstantOf(b)) return Times(a, *factor);
  return std::nullopt;
}

// The power of two that a shift by `amount` stands for.
std::optional<int64_t> PowerOf(const Step& step, const Integer& amount) {
  constexpr int64_t kLongestShift = 48;
  const int64_t bits = ConstantOf(amount).value_or(-1);
  if (bits < 0 || bits >= step.from.bits || bits > kLongestShift) return std::nullopt;
  return int64_t{1} << bits;
}

// For kDivide, kRemainder and kShiftRight, where they round down.
struct Division {
  static std::optional<Division> Of(const Step& step, const Integer& a, const Integer& b,
                                    const ThreadSet& threads) {
    const Integer dividend = ValueAs(step.from, a, threads);
    const std::optional<int64_t> divisor =
        step.action == kShiftRight ? PowerOf(step, b) : ConstantOf(ValueAs(step.from, b, threads));
    if (!dividend || divisor.value_or(0) <= 0) return std::nullopt;
    const auto [least, most] = dividend->RangeIn(threads);
    if (least < 0 && step.action != kShiftRight) return std::nullopt;
    return Division{
        *dividend,
        divisor.value_or(1),
        {QuotientBelow(least, divisor.value_or(1)), QuotientBelow(most, divisor.value_or(1))}};
  }

  Integer Remainder() const {
    if (quotients.least != quotients.most) return Linear::AnyOf({0, divisor - 1});
    return Plus(dividend, -quotients.least * divisor);
  }

  Linear dividend;
  int64_t divisor;
  Interval quotients;
};

Integer Masked(const Step& step, const Integer& a, const Integer& b, const ThreadSet& threads) {
  const IntegerType with_sign{step.from.bits, true};
  const std::optional<int64_t> mask = ConstantOf(ValueAs(with_sign, b, threads));
  if (!mask) return std::nullopt;
  if (const auto bits = ConstantOf(a)) return Linear::Constant(*bits & *mask);
  return *mask >= 0 ? Linear::AnyOf({0, *mask}) : std::nullopt;
}

// The compiler writes a sum so where it knows that the bits are apart.
Integer Merged(const Integer& high, const Integer& low, const ThreadSet& threads) {
  if (!high || !low) return std::nullopt;
  const auto [least, most] = low->RangeIn(threads);
  return least >= 0 && most < high->Alignment() ? high->Plus(*low) : std::nullopt;
}

Integer Extreme(const Step& step, const Integer& a, const Integer& b, const ThreadSet& threads) {
  const Integer first = ValueAs(step.from, a, threads), second = ValueAs(step.from, b, threads);
  const Integer excess = Minus(first, second);
  if (!excess) return std::nullopt;
  const auto [least, most] = excess->RangeIn(threads);
  if (least < 0 && most > 0) return std::nullopt;
  return (most <= 0) == (step.action == kMin) ? first : second;
}

Condition WhereNotPositive(const Integer& integer, const ThreadSet& threads) {
  const Integer opposite = Plus(Times(integer, -1), 1);
  if (!integer || !opposite) return {threads, threads};
  return {integer->WhereNotPositive(threads), opposite->WhereNotPositive(threads)};
}

}  // namespace

Integer ValueAs(IntegerType type, const Integer& integer, const ThreadSet& threads) {
  if (type.bits == 64) {
    const bool fits = integer && (type.is_signed || integer->RangeIn(threads).least >= 0);
    return fits ? integer : std::nullopt;
  }
  const int64_t count = int64_t{1} << type.bits, lowest = type.is_signed ? -count / 2 : 0;
  if (integer) {
    const auto [least, most] = integer->RangeIn(threads);
    const int64_t wraps = (least - lowest) >> type.bits;
    if (wraps == (most - lowest) >> type.bits)
      return wraps == 0 ? integer : Plus(integer, -wraps * count);
  }
  return Linear::AnyOf({lowest, lowest + count - 1});
}

Integer Compute(const Step& step, const Integer& a, const Integer& b, const Integer& c,
                const ThreadSet& threads) {
  const auto product = [&] {
    if (step.to.bits == step.from.bits) return Product(a, b);
    return Product(ValueAs(step.from, a, threads), ValueAs(step.from, b, threads));
  };
  switch (step.action) {
    case kCopy:
      return a;
    // The results of these two may lie in wider registers.
    case kLoad:
      return ValueAs(step.to, std::nullopt, threads);
    case kConvert: {
      const Integer source = step.to.bits > step.from.bits ? ValueAs(step.from, a, threads) : a;
      return step.to.bits == 64 ? source : ValueAs(step.to, source, threads);
    }
    case kAdd:
      return Plus(a, b);
    case kSubtract:
      return Minus(a, b);
    case kNegate:
      return Times(a, -1);
    case kNot:
      return Plus(Times(a, -1), -1);
    case kMultiply:
      return product();
    case kMultiplyAdd:
      return Plus(product(), c);
    case kShiftLeft: {
      const std::optional<int64_t> power = PowerOf(step, b);
      return power ? Times(a, *power) : std::nullopt;
    }
    case kDivide:
    case kRemainder:
    case kShiftRight: {
      const std::optional<Division> division = Division::Of(step, a, b, threads);
      if (!division) return std::nullopt;
      return step.action == kRemainder ? division->Remainder() : Linear::AnyOf(division->quotients);
    }
    case kAnd:
      return ConstantOf(b) ? Masked(step, a, b, threads) : Masked(step, b, a, threads);
    case kOr: {
      const Integer merged = Merged(a, b, threads);
      return merged ? merged : Merged(b, a, threads);
    }
    case kMin:
    case kMax:
      return Extreme(step, a, b, threads);
    default:
      return std::nullopt;
  }
}

Condition Compare(const Step& step, const Integer& a, const Integer& b, const ThreadSet& threads) {
  const bool is_equality = step.action == kEqual || step.action == kUnequal;
  const IntegerType type{step.from.bits, step.from.is_signed || is_equality};
  const Integer excess = Minus(ValueAs(type, a, threads), ValueAs(type, b, threads));
  if (step.action == kNoMore) return WhereNotPositive(excess, threads);
  const Condition less = WhereNotPositive(Plus(excess, 1), threads);
  if (step.action == kLess) return less;
  const Condition no_more = WhereNotPositive(excess, threads);
  const Condition equal{no_more.may_hold & less.may_fail, no_more.may_fail | less.may_hold};
  return step.action == kEqual ? equal : equal.Opposite();
}

std::optional<Condition> WhereQuotientIsLower(const Step& step, const Integer& a, const Integer& b,
                                              const ThreadSet& threads) {
  if (step.action != kDivide && step.action != kShiftRight) return std::nullopt;
  const std::optional<Division> division = Division::Of(step, a, b, threads);
  if (!division || division->quotients.most != division->quotients.least + 1) return std::nullopt;
  return WhereNotPositive(
      Plus(division->dividend, 1 - division->quotients.most * division->divisor), threads);
}

}  // namespace cudacheck::engine::ownership
