// The walk over a function's statements, and emitting. Operands are in operands.cpp, and
// the methods that emit ops of their own are in basic_ops.cpp.
#include "engine/decode/builder.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "engine/decode/basic_ops.h"
#include "engine/decode/decoder.h"
#include "ptx/opcodes.h"

namespace cudacheck::engine {
namespace {

// The first directive of the function or its module that the engine cannot honour.
std::optional<std::string> UnknownDirective(const FunctionCode& function) {
  // These shape a launch (kernel_description.cpp), or only steer the compiler.
  constexpr std::string_view kKnown[] = {
      "maxntid",           "reqntid",        "reqnctapercluster", "explicitcluster",
      "blocksareclusters", "maxclusterrank", "minnctapersm",      "maxnreg",
      "maxnctapersm",      "noreturn",       "abi_preserve",      "abi_preserve_control"};
  for (const ptx::FunctionAttribute& attribute : function.source->attributes) {
    if (std::ranges::count(kKnown, attribute.name) == 0) return "." + attribute.name;
  }
  const auto uses_doubles = [](const ptx::Instruction* instruction) {
    return instruction->Has("f64");
  };
  for (const std::string& target : function.module->targets) {
    if (target == "map_f64_to_f32" &&
        std::ranges::none_of(ptx::InstructionsOf(*function.source), uses_doubles))
      continue;
    if (!target.starts_with("sm_") && !target.starts_with("texmode_") && target != "debug") {
      return ".target " + target;
    }
  }
  return std::nullopt;
}

}  // namespace

Builder::Builder(Decoder& decoder, FunctionCode& function)
    : decoder_(decoder),
      function_(function),
      symbol_(*decoder.program().linked().Find(function.source->name)) {
  Continue(NewBlock());
}

KernelCode& Builder::kernel() { return decoder_.kernel(); }

uint32_t Builder::NewBlock() {
  body_.blocks.emplace_back();
  list_ = &body_.blocks[block_].ops;
  return body_.blocks.size() - 1;
}

void Builder::Continue(uint32_t block) { list_ = &body_.blocks[block_ = block].ops; }

void Builder::LowerBody() {
  if (const auto unknown = UnknownDirective(function_)) {
    return LowerRefusal("the PTX directive " + *unknown);
  }
  const ptx::Function& source = *function_.source;
  for (const ptx::Statement& statement : source.body) {
    if (const auto* label = std::get_if<ptx::Label>(&statement)) labels_[label->name] = NewBlock();
    if (const auto* list = std::get_if<ptx::TargetList>(&statement))
      target_lists_[list->label] = list;
  }
  for (const ptx::Variable& result : source.results) function_.results.push_back(Declare(result));
  for (size_t i = 0; i < source.parameters.size(); ++i) {
    const ptx::Variable& parameter = source.parameters[i];
    if (parameter.space == ptx::StateSpace::kReg) return LowerRefusal("parameters in registers");
    if (!source.is_kernel) {
      function_.parameters.push_back(Declare(parameter));
      continue;
    }
    names_[parameter.name] = {.variable = &parameter,
                              .offset = kernel().facts.info.parameters[i].offset,
                              .kernel_parameter = true};
  }
  for (statement_ = 0; statement_ < source.body.size(); ++statement_) {
    const ptx::Statement& statement = source.body[statement_];
    if (const auto* instruction = std::get_if<ptx::Instruction>(&statement)) {
      Lower(*instruction);
    } else if (const auto* variable = std::get_if<ptx::Variable>(&statement)) {
      Declare(*variable);
    } else if (const auto* label = std::get_if<ptx::Label>(&statement)) {
      const uint32_t block = Label(label->name);
      Branch(block);
      Continue(block);
    } else if (std::holds_alternative<ptx::ScopeBegin>(statement)) {
      frame_tops_.push_back(frame_tops_.back());
    } else if (std::holds_alternative<ptx::ScopeEnd>(statement)) {
      frame_tops_.pop_back();
    }
  }
  statement_ -= statement_ != 0;
  LowerReturn(*this);
}

void Builder::LowerRefusal(std::string feature) {
  refusal_ = std::move(feature);
  EmitGap();
}

void Builder::Lower(const ptx::Instruction& instruction) {
  instruction_ = &instruction;
  taken_ = used_operands_ = 0;
  refusal_.reset();
  const bool guarded = !instruction.guard.empty();
  const Value guard =
      guarded ? Source({.name = instruction.guard.name}, Type::kPred) : Value::kNone;
  // It promises that no lane diverges, which changes nothing here.
  if (ptx::IsOneOf(instruction, {"bra", "brx", "call", "ret"})) Take("uni");
  if (instruction.opcode == "bra") {
    const uint32_t target = Label(operand(0).name);
    RefuseLeftovers();
    if (!refusal_) return Branch(target, guard, instruction.guard.negated);
    EmitGap();
    return Continue(NewBlock());
  }
  const uint32_t after = guarded ? NewBlock() : 0;
  if (guarded) Branch(after, guard, !instruction.guard.negated);

  const uint32_t block = block_;
  const size_t length = list_->size();
  is_arithmetic_ = ptx::ClassOf(opcode()) == ptx::OpcodeClass::kArithmetic;
  decoder_.program().lowering()(*this);
  for (const Conversion& conversion : std::exchange(conversions_, {})) {
    EmitResize(*this, conversion.to, conversion.from, conversion.type);
  }
  is_arithmetic_ = false;
  RefuseLeftovers();
  if (refusal_) {
    Continue(block);
    list_->resize(length);
    EmitGap();
  }
  if (!list_->empty() && list_->back().flow == Flow::kEnd) Continue(NewBlock());
  if (guarded) {
    Branch(after);
    Continue(after);
  }
}

void Builder::If(Value predicate, absl::FunctionRef<void()> then) {
  const uint32_t after = NewBlock();
  Branch(after, predicate, /*negated=*/true);
  then();
  Branch(after);
  Continue(after);
}

void Builder::While(absl::FunctionRef<Value()> predicate, absl::FunctionRef<void()> body) {
  const uint32_t head = NewBlock();
  Branch(head);
  Continue(head);
  If(predicate(), [&] {
    body();
    Branch(head);
  });
}

void Builder::RefuseLeftovers() {
  if (taken_ != LowBits(instruction_->modifiers.size()) ||
      used_operands_ != LowBits(operand_count())) {
    Refuse();
  }
}

void Builder::Refuse(const std::string& feature) {
  if (refusal_) return;
  std::string name = opcode();
  for (const std::string& modifier : instruction_->modifiers) absl::StrAppend(&name, ".", modifier);
  refusal_ = feature.empty() ? "the PTX instruction " + name : feature + " (" + name + ")";
}

bool Builder::Take(std::string_view modifier) {
  for (size_t i = 0; i < std::min<size_t>(instruction_->modifiers.size(), 63); ++i) {
    if ((taken_ >> i & 1) != 0 || instruction_->modifiers[i] != modifier) continue;
    taken_ |= uint64_t{1} << i;
    return true;
  }
  return false;
}

int Builder::TakeOneOf(std::initializer_list<std::string_view> modifiers) {
  const auto* found = std::ranges::find_if(modifiers, [&](auto name) { return Take(name); });
  return found != modifiers.end() ? found - modifiers.begin() : -1;
}

Type Builder::TakeType() {
  for (size_t i = 0; i < std::min<size_t>(instruction_->modifiers.size(), 63); ++i) {
    const std::string& modifier = instruction_->modifiers[i];
    const std::optional<Type> type = ptx::TypeNamed(modifier);
    if (type && (taken_ >> i & 1) == 0 && Take(modifier)) return *type;
  }
  Refuse();
  return Type::kB32;
}

std::optional<ptx::StateSpace> Builder::TakeSpace() {
  for (const std::string& modifier : instruction_->modifiers) {
    const std::optional<ptx::StateSpace> space = ptx::StateSpaceNamed(modifier);
    if (space && Take(modifier)) return space;
  }
  return std::nullopt;
}

void Builder::BindSource(VirtualOp& instruction, int slot, Value value) {
  instruction.values[slot] = value;
  instruction.info.widths[slot] = body_[value].width;
}

void Builder::BindResult(VirtualOp& instruction, int slot, Value value) {
  BindSource(instruction, slot, value);
  instruction.info.results |= 1 << slot;
}

VirtualOp& Builder::Emit(Handler handler, Spread spread, Value result,
                         std::initializer_list<Value> sources) {
  VirtualOp& instruction = list_->emplace_back();
  instruction.op.run = handler;
  instruction.info.statement = statement_;
  instruction.info.spread = spread;
  instruction.info.is_arithmetic = is_arithmetic_ && spread < Spread::kBranch;
  int slot = 0;
  if (result != Value::kNone) BindResult(instruction, slot++, result);
  for (const Value source : sources) BindSource(instruction, slot++, source);
  return instruction;
}

VirtualOp& Builder::EmitEffect(Handler handler, std::initializer_list<Value> sources, Flow flow) {
  VirtualOp& instruction = Emit(handler, Spread::kDefines, Value::kNone, sources);
  instruction.pure = false;
  instruction.flow = flow;
  instruction.info.effect = flow == Flow::kBranch ? Effect::kBranch
                            : flow == Flow::kJump ? Effect::kJump
                                                  : Effect::kVisible;
  return instruction;
}

Value Builder::Compute(Handler handler, Spread spread, Width width,
                       std::initializer_list<Value> sources) {
  const Value result = Temporary(width);
  Emit(handler, spread, result, sources);
  return result;
}

}  // namespace cudacheck::engine
