// mov, cvta and isspacep, and the handler of instructions that go lane by lane.
#include "engine/code/addresses.h"
#include "engine/instructions/instructions.h"
#include "engine/instructions/lanewise.h"
#include "engine/run/launch_state.h"

namespace cudacheck::engine {
namespace {

template <typename To, typename From, typename Stored = From>
To Convert(Stored value) {
  return From(value);
}

const Op* CopyPredicate(Warp& warp, const Op* op) {
  warp.SetPredicate(op->slots[0], warp.Predicate(op->slots[1]));
  return op + 1;
}

const Op* RunPerLane(Warp& warp, const Op* op) {
  for (const int lane : Lanes(warp.active)) {
    const auto source = [&](int slot) {
      return op->info->widths[slot] == Width::kNone ? 0 : warp.Get(*op, slot, lane);
    };
    warp.Set(*op, 0, lane, op->function({source(1), source(2), source(3), source(4), op->mode}));
  }
  return op + 1;
}

uint64_t Join64(uint32_t low, uint32_t high) { return low | uint64_t{high} << 32; }
uint32_t Join32(uint32_t low, uint32_t high) { return (low & 0xFFFF) | high << 16; }
uint32_t Join16(uint32_t low, uint32_t high) { return (low & 0xFF) | (high & 0xFF) << 8; }
uint32_t Field64(uint64_t whole, uint32_t shift, uint32_t mask) {
  return whole >> (shift & 63) & mask;
}
uint32_t Field32(uint32_t whole, uint32_t shift, uint32_t mask) {
  return whole >> (shift & 31) & mask;
}

Value Pack(Builder& b, std::span<const ptx::Operand> parts, uint32_t bits) {
  if (parts.size() == 1) return b.Source(parts[0], Type::kB32);
  const Handler join = bits == 64   ? Lanewise<Join64>()
                       : bits == 32 ? Lanewise<Join32>()
                                    : Lanewise<Join16>();
  return b.Compute(join, Spread::kMove, bits == 64 ? Width::k64 : Width::k32,
                   {Pack(b, parts.first(parts.size() / 2), bits / 2),
                    Pack(b, parts.subspan(parts.size() / 2), bits / 2)});
}

void Unpack(Builder& b, std::span<const ptx::Operand> parts, Value whole, uint32_t bits) {
  const uint32_t each = bits / parts.size();
  for (size_t i = 0; i < parts.size(); ++i) {
    b.Emit(bits == 64 ? Lanewise<Field64>() : Lanewise<Field32>(), Spread::kMove,
           b.Result(parts[i], Type::kB32), {whole, b.Constant(i * each), b.Constant(LowBits(each))})
        .info.controls = 0b1100;
  }
}

void LowerWideMove(Builder& b) {
  const auto halves = [&](const ptx::Operand& operand, bool is_result) -> std::array<Value, 2> {
    if (operand.parts.size() != 2) return b.Halves(operand);
    const auto half = [&](int i) {
      return is_result ? b.Result(operand.parts[i], Type::kB64)
                       : b.Source(operand.parts[i], Type::kB64);
    };
    return {half(0), half(1)};
  };
  const auto from = halves(b.operand(1), false), to = halves(b.operand(0), true);
  for (const int i : {0, 1}) b.Copy(to[i], from[i]);
}

uint64_t ToSharedWindow(uint64_t address) { return kSharedWindow + int32_t(address); }
uint64_t FromSharedWindow(uint64_t address) { return uint32_t(address); }

const Op* TestSpace(Warp& warp, const Op* op) {
  for (const int lane : Lanes(warp.active)) {
    const Address address = warp.Get(*op, 1, lane);
    const Extent* extent = warp.launch->memory.ExtentOf(address);
    const bool is_constant =
        extent != nullptr && extent->object->kind == MemoryKind::kConstantVariable;
    const ptx::StateSpace space = InWindow(address, kSharedWindow)      ? ptx::StateSpace::kShared
                                  : InWindow(address, kLocalWindow)     ? ptx::StateSpace::kLocal
                                  : InWindow(address, kParameterWindow) ? ptx::StateSpace::kParam
                                  : is_constant                         ? ptx::StateSpace::kConst
                                                                        : ptx::StateSpace::kGlobal;
    warp.Set(*op, 0, lane, space == ptx::StateSpace(op->immediate));
  }
  return op + 1;
}

}  // namespace

Handler PerLaneHandler() { return RunPerLane; }

Handler CopyHandler(Width width) {
  if (width == Width::kPredicate) return CopyPredicate;
  return Lanewise<Convert<uint32_t, uint32_t>, Convert<uint64_t, uint64_t>>(width);
}

void EmitResize(Builder& b, Value to, Value from, Type type) {
  const Width width = b.body()[to].width;
  const bool is_signed = IsSigned(type);
  if (width == Width::kPredicate || b.body()[from].width == Width::kPredicate) return b.Refuse();
  if (const std::optional<uint64_t> constant = b.body()[from].constant) {
    return b.Copy(to, b.Constant(Extend(*constant, std::min(BitsOf(type), 64u), is_signed), width));
  }
  if (b.body()[from].width == Width::k64) {
    if (width == Width::k64 && BitsOf(type) == 64) return b.Copy(to, from);
    from = b.Compute(Lanewise<Convert<uint32_t, uint64_t>>(), Spread::kMove, Width::k32, {from});
  }
  if (BitsOf(type) < 32) {
    const Handler extend = BitsOf(type) == 8 ? is_signed
                                                   ? Lanewise<Convert<int32_t, int8_t, uint32_t>>()
                                                   : Lanewise<Convert<int32_t, uint8_t, uint32_t>>()
                           : is_signed ? Lanewise<Convert<int32_t, int16_t, uint32_t>>()
                                             : Lanewise<Convert<int32_t, uint16_t, uint32_t>>();
    from = b.Compute(extend, Spread::kMove, Width::k32, {from});
  }
  if (width == Width::k32) return b.Copy(to, from);
  b.Emit(
      is_signed ? Lanewise<Convert<int64_t, int32_t>>() : Lanewise<Convert<uint64_t, uint32_t>>(),
      Spread::kMove, to, {from});
}

void LowerMove(Builder& b) {
  const Type type = b.TakeType();
  if (type == Type::kB128) return LowerWideMove(b);
  const std::vector<ptx::Operand>&to = b.operand(0).parts, &from = b.operand(1).parts;
  const size_t parts = to.size() + from.size();
  if (parts == 0) return b.Copy(b.Result(0, type), b.Source(1, type));
  if ((parts != 2 && parts != 4) || BitsOf(type) < 8 * parts || (!to.empty() && !from.empty())) {
    return b.Refuse();
  }
  if (to.empty()) return b.Copy(b.Result(0, type), Pack(b, from, BitsOf(type)));
  const Value whole = b.Temporary(WidthOf(type));
  b.Copy(whole, b.Source(1, type));
  Unpack(b, to, whole, BitsOf(type));
}

void LowerCvta(Builder& b) {
  const bool from_generic = b.Take("to"), is_shared = b.TakeSpace() == ptx::StateSpace::kShared;
  if (b.TakeType() != Type::kU64) return b.Refuse("32-bit generic addresses");
  const Value source = b.Source(1, Type::kU64), result = b.Result(0, Type::kU64);
  if (!is_shared) return b.Copy(result, source);
  b.Emit(from_generic ? Lanewise<FromSharedWindow>() : Lanewise<ToSharedWindow>(), Spread::kAdd,
         result, {source});
  b.body()[result].is_window = true;
}

void LowerIsSpace(Builder& b) {
  const ptx::StateSpace space = b.TakeSpace().value_or(ptx::StateSpace::kGlobal);
  b.Emit(TestSpace, Spread::kCompute, b.Result(0, Type::kPred), {b.Source(1, Type::kU64)})
      .op.immediate = int(space);
}

}  // namespace cudacheck::engine
