#include "ptx/offsets.h"

#include <algorithm>
#include <array>

#include "ptx/instructions.h"

namespace cudacheck::ptx {
namespace {

constexpr uint64_t kUnbounded = Extent::kUnbounded;

Extent Clamped(uint64_t most, uint64_t alignment) {
  return {std::min(most, kUnbounded), std::min(alignment, Extent::kMostAligned)};
}

Extent Constant(uint64_t value) {
  return Clamped(value, value == 0 ? Extent::kMostAligned : value & -value);
}

Extent Sum(Extent a, Extent b) {
  return Clamped(a.most + b.most, std::min(a.alignment, b.alignment));
}

Extent Product(Extent a, Extent b) {
  return Clamped(std::max(a.most, b.most) == kUnbounded ? kUnbounded : a.most * b.most,
                 a.alignment * b.alignment);
}

Extent Either(Extent a, Extent b) {
  return {std::max(a.most, b.most), std::min(a.alignment, b.alignment)};
}

// What is left after the value has passed through a type of 8 or 16 bits.
Extent Narrowed(Extent extent, Type type) {
  if (SizeOf(type) > 2) return extent;
  const uint64_t top = (uint64_t{1} << (8 * SizeOf(type) - (IsSigned(type) ? 1 : 0))) - 1;
  if (extent.most > top) extent.most = IsSigned(type) ? kUnbounded : top;
  return extent;
}

Extent Apply(const Instruction& instruction, const std::array<Extent, 4>& in, bool is_pointer) {
  const std::string& opcode = instruction.opcode;
  const Operand& last = instruction.operands.back();
  const bool literal = last.kind == Operand::Kind::kInteger && last.value >= 0;
  const auto alignment = std::min(in[1].alignment, in[2].alignment);
  if (instruction.Has("hi") || instruction.Has("sat")) return {};
  if (IsOneOf(instruction, {"mov", "cvta", "cvt"})) return in[1];
  if (opcode == "add") return Sum(in[1], in[2]);
  if (opcode == "sub") return {.alignment = alignment};
  if (opcode == "mad") return Sum(Product(in[1], in[2]), in[3]);
  if (opcode == "selp") return Either(in[1], in[2]);
  if (is_pointer) return {};  // what masks do depends on the address itself
  if (opcode == "or") return Sum(in[1], in[2]);
  if (opcode == "mul") return Product(in[1], in[2]);
  if (opcode == "and") {
    return {std::min(in[1].most, in[2].most), std::max(in[1].alignment, in[2].alignment)};
  }
  if (opcode == "shl") {
    return literal && last.value < 32 ? Product(in[1], Constant(uint64_t{1} << last.value))
                                      : Extent{.alignment = in[1].alignment};
  }
  if (opcode == "shr" && literal && last.value < 32 && in[1].most < kUnbounded) {
    return {.most = in[1].most >> last.value};
  }
  if (opcode == "rem" && literal && last.value > 0 &&
      (in[1].most < kUnbounded || !IsSigned(SourceType(instruction).value_or(Type::kS32)))) {
    return Clamped(last.value - 1, 1);
  }
  return {};
}

}  // namespace

Offsets::Offsets(const FlatFunction& function, const Provenance& provenance)
    : function_(function), provenance_(provenance) {
  for (const Variable& parameter : function.function.parameters) extents_[parameter.name] = {};
  bool changed = true;
  for (int round = 0; changed; ++round) {
    changed = false;
    for (const Statement& statement : function.function.body) {
      const auto* instruction = std::get_if<Instruction>(&statement);
      if (instruction == nullptr) continue;
      ForEachDestination(*instruction, [&](const Operand& destination) {
        const std::optional<Extent> value = Evaluate(*instruction, destination.name);
        if (!value) return;
        const auto [entry, first] = extents_.emplace(destination.name, *value);
        Extent joined = Either(entry->second, *value);
        // What still grows after the first pass does so in a loop.
        if (round > 0 && joined.most != entry->second.most) joined.most = kUnbounded;
        changed |= first || joined != entry->second;
        entry->second = joined;
      });
    }
  }
}

Extent Offsets::Of(const std::string& name) const {
  return OfOperand({.name = name}, provenance_.IsTracked(name)).value_or(Extent{});
}

std::optional<Extent> Offsets::OfOperand(const Operand& operand, bool as_pointer) const {
  if (operand.kind == Operand::Kind::kInteger) return Constant(operand.value);
  if (operand.kind != Operand::Kind::kName) return Extent{};
  if (!as_pointer && !provenance_.IsNumber(operand.name)) return Extent{};
  if (!function_.registers.TypeOf(operand.name)) {
    if (as_pointer) return Constant(operand.value);  // a variable
    if (operand.name.starts_with("%tid.")) return Extent{.most = 1023};
    return operand.name == "%laneid" ? Extent{.most = 31} : Extent{};
  }
  const auto found = extents_.find(operand.name);
  if (found == extents_.end()) return std::nullopt;
  return Sum(found->second, Constant(operand.value));
}

std::optional<Extent> Offsets::Evaluate(const Instruction& instruction,
                                        const std::string& name) const {
  const bool is_pointer = provenance_.IsTracked(name);
  const Flow flow = is_pointer ? provenance_.FlowInto(instruction, name) : Flow{};
  if (is_pointer && flow.first == 0) return Constant(0);
  const std::optional<Type> from = SourceType(instruction), to = ResultType(instruction);
  if (flow.kind == Flow::Kind::kSum || !from || !to || !IsInteger(*from) || !IsInteger(*to)) {
    return Extent{};
  }
  if (instruction.opcode == "ld") return Narrowed({}, *from);
  if (!IsPure(instruction) || instruction.operands.size() > 4 ||
      !instruction.operands[0].parts.empty()) {
    return Extent{};
  }
  std::array<Extent, 4> in;
  for (size_t i = 1; i < instruction.operands.size(); ++i) {
    const Operand& operand = instruction.operands[i];
    const std::optional<Extent> value = OfOperand(
        operand, (i == flow.first || i == flow.second) && provenance_.IsTracked(operand.name));
    if (!value) return std::nullopt;
    in[i] = i == 3 ? *value : Narrowed(*value, *from);
  }
  const Extent result = Apply(instruction, in, is_pointer);
  return instruction.Has("wide") ? result : Narrowed(result, *to);
}

}  // namespace cudacheck::ptx
