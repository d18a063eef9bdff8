// The Builder's names and operands.
#include <algorithm>

#include "engine/code/addresses.h"
#include "engine/decode/basic_ops.h"
#include "engine/decode/builder.h"
#include "engine/decode/decoder.h"
#include "engine/decode/stack_frame.h"

namespace cudacheck::engine {

using Kind = ptx::Operand::Kind;
using ptx::StateSpace;

FrameRange Builder::Declare(const ptx::Variable& variable) {
  constexpr uint64_t kTooBig = 2 << 20;  // for any stack, so the launch reports an overflow
  Scope& scope = scopes_.back();
  Name& name = (variable.register_count != 0 ? scope.register_runs : scope.names)[variable.name];
  name = {.variable = &variable};
  if (variable.space != StateSpace::kLocal && variable.space != StateSpace::kParam) return {};
  const FrameRange range{uint32_t(RoundUp(scope.frame_top, std::max(variable.Alignment(), 8u))),
                         uint32_t(std::min(variable.Size(), kTooBig))};
  name.offset = range.offset;
  scope.frame_top = std::min<uint64_t>(range.offset + range.size, kTooBig);
  function_.local_bytes = std::max<uint32_t>(function_.local_bytes, RoundUp(scope.frame_top, 64));
  if (variable.name.starts_with("__local_depot")) depot_ = range;
  return range;
}

// nvcc takes the address of each local variable with add.u64, and does all arithmetic with add.s64.
void Builder::FindLocalArrays() {
  for (const ptx::Statement& statement : function_.source->body) {
    const auto* add = std::get_if<ptx::Instruction>(&statement);
    if (add != nullptr && add->opcode == "add" && add->Has("u64") && add->operands.size() == 3 &&
        add->operands[1].name.starts_with("%SP") && add->operands[2].kind == Kind::kInteger) {
      array_starts_.insert(add->operands[2].value);
    }
  }
}

bool Builder::IsFramePointer(const std::string& name) const {
  return depot_ && (name == "%SP" || name == "%SPL");
}

std::optional<FrameRange> Builder::LocalArray(const ptx::Operand& base,
                                              const ptx::Operand& offset) {
  if (!depot_ || !IsFramePointer(base.name) || !Has("u64") || offset.kind != Kind::kInteger ||
      uint64_t(offset.value) >= depot_->size) {
    return std::nullopt;
  }
  const auto next = array_starts_.upper_bound(offset.value);
  const int64_t end =
      std::min<int64_t>(next != array_starts_.end() ? *next : depot_->size, depot_->size);
  return FrameRange{uint32_t(depot_->offset + offset.value), uint32_t(end - offset.value)};
}

Builder::Name* Builder::Find(const std::string& name) {
  const std::string prefix = name.substr(0, name.find_last_not_of("0123456789") + 1);
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    auto found = scope->names.find(name);
    if (found == scope->names.end()) {
      const auto run = scope->register_runs.find(prefix);
      if (run == scope->register_runs.end() || prefix == name ||
          std::strtoull(&name[prefix.size()], nullptr, 10) >=
              run->second.variable->register_count) {
        continue;
      }
      found = scope->names.emplace(name, run->second).first;
    }
    Name& known = found->second;
    if (known.variable != nullptr && known.variable->space == StateSpace::kReg &&
        known.variable->vector_width == 1 && known.value == Value::kNone) {
      known.value = Temporary(WidthOf(known.variable->type));
      if (known.variable->type == Type::kB128) known.high = Temporary(Width::k64);
    }
    return &known;
  }
  return nullptr;
}

const ptx::Operand& Builder::operand(size_t index) {
  if (index < operand_count()) return instruction_->operands[index];
  Refuse();
  static const auto* const missing = new ptx::Operand{.kind = Kind::kInteger};
  return *missing;
}

uint32_t Builder::Label(const std::string& name) {
  const Name* known = Find(name);
  if (known != nullptr && known->label) return *known->label;
  Refuse("a jump to the unknown label " + name);
  return 0;
}

const ptx::TargetList* Builder::Targets(const std::string& name) {
  const Name* known = Find(name);
  return known != nullptr ? known->targets : nullptr;
}

const Symbol* Builder::GlobalSymbol(const std::string& name) {
  return Find(name) != nullptr ? nullptr : decoder_.program().Find(*function_.module, name);
}

Value Builder::Fixed(Slot slot, Width width) {
  Value& value = fixed_[{slot.bank(), slot.offset(), width}];
  if (value == Value::kNone) value = body_.Add({.width = width, .fixed = slot});
  return value;
}

Value Builder::Constant(uint64_t bits, Width width) {
  if (width != Width::k64) bits = uint32_t(bits);
  const Value value = Fixed(decoder_.ConstantSlot(bits, width), width);
  body_[value].constant = bits;
  return value;
}

Value Builder::Input(const LaunchInput& input) {
  return Fixed(decoder_.InputSlot(input), input.width);
}

Value Builder::KernelParameter(uint32_t offset, Type type) {
  const Value value = Input({LaunchInput::Kind::kParameter, WidthOf(type), IsSigned(type),
                             uint8_t(ptx::SizeOf(type)), offset});
  if (MayBePointer(type)) body_[value].root = decoder_.RootIndex({.offset = offset});
  return value;
}

Value Builder::TagOfRoots(const std::vector<uint32_t>& roots) {
  if (roots.empty()) return Constant(0, Width::k64);
  std::vector<std::vector<uint32_t>>& sets = kernel().root_sets;
  const uint32_t index = std::ranges::find(sets, roots) - sets.begin();
  if (index == sets.size()) sets.push_back(roots);
  return Input({.kind = LaunchInput::Kind::kTag, .width = Width::k64, .index = index});
}

Value Builder::Carry() {
  if (carry_ == Value::kNone) carry_ = Temporary(Width::k32);
  return carry_;
}

Value Builder::AddressOf(const ptx::Variable& variable, Address global, int64_t offset,
                         Width width) {
  if (variable.space == StateSpace::kShared) {
    const std::optional<uint32_t> address = decoder_.SharedAddressOf(variable);
    if (!address) Refuse("this much shared memory");
    return Constant(address.value_or(0) + offset, width);
  }
  if (variable.type >= Type::kTexRef) Refuse("textures and surfaces");
  if (global == 0 || width != Width::k64) Refuse("the address of " + variable.name);
  const Value value = Constant(global + offset, width);
  if (!refusal_) body_[value].root = decoder_.RootIndex({.variable = global});
  return value;
}

Value Builder::Named(const ptx::Operand& operand, Type type) {
  const Width width = WidthOf(type);
  if (const Name* name = Find(operand.name); name != nullptr && name->variable != nullptr) {
    if (name->value != Value::kNone) {
      if (operand.value != 0) Refuse();
      return name->value;
    }
    if (name->kernel_parameter) {
      const Value address = Constant(kParameterWindow + name->offset + operand.value, Width::k64);
      body_[address].is_window = true;
      return address;
    }
    const StateSpace space = name->variable->space;
    if (space != StateSpace::kLocal && space != StateSpace::kParam) {
      return AddressOf(*name->variable, 0, operand.value, width);
    }
    if (width != Width::k64) Refuse("32-bit local addresses");
    const Value address = Temporary(Width::k64);
    EmitLocalAddress(*this, address, {name->offset, uint32_t(name->variable->Size())},
                     operand.value);
    return address;
  }
  if (const Symbol* symbol = GlobalSymbol(operand.name)) {
    if (symbol->function != nullptr) return Constant(symbol->address, Width::k64);
    return AddressOf(*symbol->variable, symbol->address, operand.value, width);
  }
  return SpecialRegister(*this, operand.name);
}

Value Builder::Source(const ptx::Operand& operand, Type type) {
  const Width width = WidthOf(type);
  if (operand.kind != Kind::kName) {
    if (operand.kind > Kind::kFloat64) Refuse();
    return Constant(LiteralBits(operand, type), width);
  }
  Value value = Named(operand, type);
  if (body_[value].width != width) {
    const Value resized = Temporary(width);
    EmitResize(*this, resized, value, Type::kU32);
    value = resized;
  }
  return operand.negated ? EmitNegation(*this, value) : value;
}

Value Builder::Extended(size_t index, Type type) {
  const Value value = Source(index, type);
  if (BitsOf(type) >= 32) return value;
  const Value extended = Temporary(Width::k32);
  EmitResize(*this, extended, value, type);
  return extended;
}

Value Builder::Result(const ptx::Operand& operand, Type type) {
  const Name* name = operand.kind == Kind::kName ? Find(operand.name) : nullptr;
  if (name == nullptr || name->value == Value::kNone) {
    if (operand.name != "_") Refuse();
    return Temporary(WidthOf(type));
  }
  if (body_[name->value].width == WidthOf(type)) return name->value;
  conversions_.push_back({name->value, Temporary(WidthOf(type)), type});
  return conversions_.back().from;
}

std::array<Value, 2> Builder::Halves(const ptx::Operand& operand) {
  const Name* name = Find(operand.name);
  if (name != nullptr && name->high != Value::kNone) return {name->value, name->high};
  Refuse();
  return {Temporary(Width::k64), Temporary(Width::k64)};
}

FrameRange Builder::FrameVariable(const ptx::Operand& operand) {
  const Name* name = Find(operand.name);
  if (name != nullptr && name->variable != nullptr && !name->kernel_parameter &&
      name->variable->space == StateSpace::kParam) {
    return {name->offset, uint32_t(name->variable->Size())};
  }
  Refuse("arguments in registers");
  return {};
}

Location Builder::Locate(const ptx::Operand& address, std::optional<StateSpace> space,
                         uint32_t bytes) {
  if (address.kind != Kind::kAddress || !address.parts.empty()) Refuse();
  const int64_t offset = address.value;
  const auto is_inside = [&](uint64_t start, uint64_t size) {
    return offset >= 0 && uint64_t(offset) + bytes <= size && (start + offset) % bytes == 0;
  };
  if (depot_ && IsFramePointer(address.name) && is_inside(depot_->offset, depot_->size)) {
    return {Location::Kind::kFrame, Value::kNone, depot_->offset + offset};
  }
  const Name* name = Find(address.name);
  const Symbol* symbol = GlobalSymbol(address.name);
  const ptx::Variable* variable = name ? name->variable : symbol ? symbol->variable : nullptr;
  const StateSpace home = variable != nullptr ? variable->space : StateSpace::kReg;
  if (name != nullptr && (home == StateSpace::kParam || home == StateSpace::kLocal) &&
      is_inside(name->offset, RoundUp(variable->Size(), 8))) {
    return {name->kernel_parameter ? Location::Kind::kKernelParameter : Location::Kind::kFrame,
            Value::kNone, name->offset + offset};
  }
  const bool is_shared = space == StateSpace::kShared || home == StateSpace::kShared;
  const ptx::Operand base{.kind = address.name.empty() ? Kind::kInteger : Kind::kName,
                          .name = address.name};
  return {is_shared ? Location::Kind::kShared : Location::Kind::kFlat,
          Source(base, is_shared ? Type::kU32 : Type::kU64), offset};
}

}  // namespace cudacheck::engine
