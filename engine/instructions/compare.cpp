// setp, set, selp and slct.
#include <cmath>

#include "engine/instructions/instructions.h"
#include "engine/instructions/small_floats.h"
#include "engine/run/lanewise.h"

namespace cudacheck::engine {
namespace {

// Every comparison is one of these, perhaps with its operands swapped or its result negated.
enum Test : uint8_t { kEqual, kLess, kLessOrEqual, kLessOrGreater, kOrdered };
constexpr uint8_t kSwapped = 1, kNegated = 2;

struct Comparison {
  std::string_view name;
  Test test;
  uint8_t changes = 0;
};

constexpr Comparison kComparisons[] = {
    {"eq", kEqual},
    {"ne", kLessOrGreater},
    {"lt", kLess},
    {"le", kLessOrEqual},
    {"gt", kLess, kSwapped},
    {"ge", kLessOrEqual, kSwapped},
    {"lo", kLess},
    {"ls", kLessOrEqual},
    {"hi", kLess, kSwapped},
    {"hs", kLessOrEqual, kSwapped},
    {"equ", kLessOrGreater, kNegated},
    {"neu", kEqual, kNegated},
    {"ltu", kLessOrEqual, kSwapped | kNegated},
    {"leu", kLess, kSwapped | kNegated},
    {"gtu", kLessOrEqual, kNegated},
    {"geu", kLess, kNegated},
    {"num", kOrdered},
    {"nan", kOrdered, kNegated},
};

template <Test kTest, typename T>
bool Passes(T a, T b) {
  if constexpr (kTest == kEqual) return a == b;
  if constexpr (kTest == kLess) return a < b;
  if constexpr (kTest == kLessOrEqual) return a <= b;
  if constexpr (kTest == kLessOrGreater) return std::is_integral_v<T> ? a != b : (a < b) | (a > b);
  return !std::isunordered(a, b);
}

template <typename T>
Handler HandlerFor(Test test) {
  if (test == kLess) return Lanewise<Passes<kLess, T>>();
  if (test == kLessOrEqual) return Lanewise<Passes<kLessOrEqual, T>>();
  if constexpr (std::is_floating_point_v<T>) {
    if (test == kOrdered) return Lanewise<Passes<kOrdered, T>>();
  } else if constexpr (std::is_signed_v<T>) {
    return HandlerFor<std::make_unsigned_t<T>>(test);
  }
  return test == kEqual ? Lanewise<Passes<kEqual, T>>() : Lanewise<Passes<kLessOrGreater, T>>();
}

Handler HandlerFor(Test test, Type type) {
  if (IsFloat(type)) return type == Type::kF64 ? HandlerFor<double>(test) : HandlerFor<float>(test);
  if (BitsOf(type) == 64)
    return IsSigned(type) ? HandlerFor<int64_t>(test) : HandlerFor<uint64_t>(test);
  return IsSigned(type) ? HandlerFor<int32_t>(test) : HandlerFor<uint32_t>(test);
}

template <typename T>
T Select(T if_true, T if_false, bool predicate) {
  return (if_true & -T(predicate)) | (if_false & (T(predicate) - 1));
}

// Mode::bits is the Type, and Mode::variant the position of the element in a pair.
uint64_t WidenHalf(const LaneOperands& in) {
  const FloatFormat format = FormatOf(Type(in.mode.bits));
  const uint64_t bits = in.a >> in.mode.variant;
  return std::bit_cast<uint32_t>(float(format.Decode(in.mode.flush ? format.Flush(bits) : bits)));
}

Value Comparable(Builder& b, size_t index, Type type, bool flush, uint8_t shift) {
  if (!IsHalf(type))
    return flush && type == Type::kF32 ? EmitFlush(b, b.Source(index, type))
                                       : b.Extended(index, type);
  const Value wide = b.Temporary(Width::k32);
  b.EmitPerLane(WidenHalf, {.bits = uint8_t(type), .variant = shift, .flush = flush}, wide,
                {b.Source(index, type)});
  return wide;
}

Value EmitComparison(Builder& b, const Comparison& comparison, Type type, bool flush,
                     uint8_t shift) {
  Value first = Comparable(b, 1, type, flush, shift), second = Comparable(b, 2, type, flush, shift);
  if ((comparison.changes & kSwapped) != 0) std::swap(first, second);
  const bool by_bits =
      !IsFloat(type) && (comparison.test == kEqual || comparison.test == kLessOrGreater);
  const Value passes =
      b.Compute(HandlerFor(comparison.test, type), by_bits ? Spread::kEqual : Spread::kCompute,
                Width::kPredicate, {first, second});
  return (comparison.changes & kNegated) != 0 ? EmitNot(b, passes) : passes;
}

uint32_t TrueAs(Type type, bool in_pair) {
  if (IsFloat(type)) return FormatOf(type).Encode(1.0);
  return in_pair ? 0xFFFF : ~0u;
}

}  // namespace

Handler EqualHandler() { return HandlerFor<uint32_t>(kEqual); }

void EmitSelect(Builder& b, Value result, Value if_true, Value if_false, Value predicate) {
  const Width width = b.body()[result].width;
  if (width == Width::kPredicate) return b.Refuse();
  VirtualOp& select = b.Emit(Lanewise<Select<uint32_t>, Select<uint64_t>>(width), Spread::kSelect,
                             result, {if_true, if_false, predicate});
  if (width == Width::k64) select.derivation = Derivation::kSelect;
}

void LowerCompare(Builder& b) {
  const Comparison* comparison =
      std::ranges::find_if(kComparisons, [&](auto& each) { return b.Take(each.name); });
  if (comparison == std::end(kComparisons)) return b.Refuse();
  const Type result_type = b.opcode() == "set" ? b.TakeType() : Type::kPred, type = b.TakeType();
  const bool flush = b.Take("ftz");
  const int logic = b.TakeOneOf({"and", "or", "xor"});

  // The second is for the upper element of a pair, or else the complement.
  std::array<Value, 2> results{EmitComparison(b, *comparison, type, flush, 0)};
  results[1] =
      IsPair(type) ? EmitComparison(b, *comparison, type, flush, 16) : EmitNot(b, results[0]);
  for (Value& result : results) {
    if (logic < 0) break;
    const Value combined = b.Temporary(Width::kPredicate);
    EmitLogic(b, Logic(logic), combined, result, b.Source(3, Type::kPred));
    result = combined;
  }

  const ptx::Operand& target = b.operand(0);
  if (result_type == Type::kPred) {
    if (target.parts.size() != 2) return b.Copy(b.Result(target, Type::kPred), results[0]);
    for (const int i : {0, 1}) b.Copy(b.Result(target.parts[i], Type::kPred), results[i]);
    return;
  }
  const uint32_t truth = TrueAs(result_type, IsPair(type));
  const Value low = b.Temporary(Width::k32), high = b.Temporary(Width::k32);
  EmitSelect(b, low, b.Constant(truth), b.Constant(0), results[0]);
  EmitSelect(b, high, b.Constant(IsPair(type) ? truth << 16 : 0), b.Constant(0), results[1]);
  EmitLogic(b, Logic::kOr, b.Result(0, Type::kB32), low, high);
}

void LowerSelect(Builder& b) {
  const Type type = b.TakeType();
  EmitSelect(b, b.Result(0, type), b.Source(1, type), b.Source(2, type), b.Source(3, Type::kPred));
}

void LowerSlct(Builder& b) {
  const Type type = b.TakeType(), tested = b.TakeType();
  const Value not_negative =
      b.Compute(HandlerFor(kLessOrEqual, tested), Spread::kCompute, Width::kPredicate,
                {b.Constant(0), Comparable(b, 3, tested, b.Take("ftz"), 0)});
  EmitSelect(b, b.Result(0, type), b.Source(1, type), b.Source(2, type), not_negative);
}

}  // namespace cudacheck::engine
