// Integer arithmetic on the halves or the bytes of a word, and the video instructions. Those that
// pick parts of their operands, as in a.b0, are refused with the operand.
#include <algorithm>

#include "base/assertion.h"
#include "engine/instructions/instructions.h"
#include "engine/run/lanewise.h"

namespace cudacheck::engine {
namespace {

using ElementFunction = int32_t (*)(int32_t, int32_t);

int32_t ElementSum(int32_t a, int32_t b) { return a + b; }
int32_t LesserElement(int32_t a, int32_t b) { return std::min(a, b); }
int32_t GreaterElement(int32_t a, int32_t b) { return std::max(a, b); }

template <typename Half, ElementFunction Operation>
uint32_t OnHalves(uint32_t a, uint32_t b) {
  return uint32_t(Operation(Half(a >> 16), Half(b >> 16))) << 16 |
         uint16_t(Operation(Half(a), Half(b)));
}

template <typename Half>
Handler HandlerOnHalves(std::string_view opcode) {
  if (opcode == "add") return Lanewise<OnHalves<uint16_t, ElementSum>>();
  if (opcode == "min") return Lanewise<OnHalves<Half, LesserElement>>();
  return opcode == "max" ? Lanewise<OnHalves<Half, GreaterElement>>() : nullptr;
}

constexpr std::pair<std::string_view, ElementFunction> kVideoOperations[] = {
    {"vadd", ElementSum},
    {"vsub", [](int32_t a, int32_t b) { return a - b; }},
    {"vabsdiff", [](int32_t a, int32_t b) { return std::abs(a - b); }},
    {"vavrg", [](int32_t a, int32_t b) { return (a + b + (a + b >= 0)) >> 1; }},
    {"vmin", LesserElement},
    {"vmax", GreaterElement},
};
// Mode::variant has these above the row of kVideoOperations. Mode::is_signed is the result's.
enum VideoVariant : uint8_t { kVideoRow = 7, kSignedA = 8, kSignedB = 16, kAccumulates = 32 };

uint64_t ComputeVideo(const LaneOperands& in) {
  const Mode mode = in.mode;
  const int32_t most = LowBits(mode.bits - mode.is_signed), least = mode.is_signed ? ~most : 0;
  uint64_t merged = 0, sum = in.c;
  for (int shift = 0; shift < 32; shift += mode.bits) {
    const int32_t element = kVideoOperations[mode.variant & kVideoRow].second(
        Extend(in.a >> shift, mode.bits, (mode.variant & kSignedA) != 0),
        Extend(in.b >> shift, mode.bits, (mode.variant & kSignedB) != 0));
    sum += element;
    merged |= ((mode.saturate ? std::clamp(element, least, most) : element) & LowBits(mode.bits))
              << shift;
  }
  return (mode.variant & kAccumulates) != 0 ? sum : merged;
}

uint32_t AddThree(uint32_t a, uint32_t b, uint32_t c) { return a + b + c; }
uint32_t ShiftLeftAndAdd(uint32_t a, uint32_t b, uint32_t c) { return (b < 32 ? a << b : 0) + c; }
uint32_t ShiftRightAndAdd(uint32_t a, uint32_t b, uint32_t c) { return (b < 32 ? a >> b : 0) + c; }

}  // namespace

void LowerPackedVideo(Builder& b) {
  const std::string_view opcode = b.opcode();
  const auto* row = std::ranges::find(kVideoOperations, opcode.substr(0, opcode.size() - 1),
                                      [](auto& each) { return each.first; });
  CHECK(row != std::end(kVideoOperations));
  Mode mode{.bits = uint8_t(opcode.back() == '2' ? 16 : 8),
            .variant = uint8_t(row - kVideoOperations),
            .is_signed = IsSigned(b.TakeType()),
            .saturate = b.Take("sat")};
  for (const VideoVariant sign : {kSignedA, kSignedB}) {
    if (IsSigned(b.TakeType())) mode.variant |= sign;
  }
  const bool accumulates = b.Take("add");
  if (accumulates) mode.variant |= kAccumulates;
  // Otherwise every element is replaced, and nothing is left of the third operand.
  b.SkipOperandsFrom(3);
  b.EmitPerLane(ComputeVideo, mode, b.Result(0, Type::kB32),
                {b.Source(1, Type::kB32), b.Source(2, Type::kB32),
                 accumulates ? b.Source(3, Type::kB32) : Value::kNone});
}

// Only the three forms that CUB has.
void LowerScalarVideo(Builder& b) {
  for (const char* modifier : {"u32", "u32", "u32", "add"}) {
    if (!b.Take(modifier)) return b.Refuse();
  }
  if (b.opcode() != "vadd" && !b.Take("clamp")) return b.Refuse();
  b.Emit(b.opcode() == "vadd"   ? Lanewise<AddThree>()
         : b.opcode() == "vshl" ? Lanewise<ShiftLeftAndAdd>()
                                : Lanewise<ShiftRightAndAdd>(),
         Spread::kCompute, b.Result(0, Type::kU32),
         {b.Source(1, Type::kU32), b.Source(2, Type::kU32), b.Source(3, Type::kU32)});
}

void LowerPackedIntegers(Builder& b) {
  const Handler handler = b.TakeOneOf({"u16x2", "s16x2"}) == 1
                              ? HandlerOnHalves<int16_t>(b.opcode())
                              : HandlerOnHalves<uint16_t>(b.opcode());
  if (handler == nullptr) return b.Refuse();
  Value value = b.Compute(handler, Spread::kHalves, Width::k32,
                          {b.Source(1, Type::kB32), b.Source(2, Type::kB32)});
  if (b.Take("relu")) {
    value = b.Compute(HandlerOnHalves<int16_t>("max"), Spread::kHalves, Width::k32,
                      {value, b.Constant(0)});
  }
  b.Copy(b.Result(0, Type::kB32), value);
}

}  // namespace cudacheck::engine
