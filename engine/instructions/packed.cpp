// Integer arithmetic on the two 16-bit halves of a word.
#include <algorithm>

#include "engine/instructions/instructions.h"
#include "engine/run/lanewise.h"

namespace cudacheck::engine {
namespace {

int32_t SumOfHalves(int32_t a, int32_t b) { return a + b; }
int32_t LesserHalf(int32_t a, int32_t b) { return std::min(a, b); }
int32_t GreaterHalf(int32_t a, int32_t b) { return std::max(a, b); }

template <typename Half, int32_t (*Operation)(int32_t, int32_t)>
uint32_t OnHalves(uint32_t a, uint32_t b) {
  return uint32_t(Operation(Half(a >> 16), Half(b >> 16))) << 16 |
         uint16_t(Operation(Half(a), Half(b)));
}

template <typename Half>
Handler HandlerOnHalves(std::string_view opcode) {
  if (opcode == "add") return Lanewise<OnHalves<uint16_t, SumOfHalves>>();
  if (opcode == "min") return Lanewise<OnHalves<Half, LesserHalf>>();
  return opcode == "max" ? Lanewise<OnHalves<Half, GreaterHalf>>() : nullptr;
}

}  // namespace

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
