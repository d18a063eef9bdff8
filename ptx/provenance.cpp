#include "ptx/provenance.h"

#include <algorithm>
#include <utility>

#include "ptx/instructions.h"

namespace cudacheck::ptx {
namespace {

constexpr size_t kSeveral = ~size_t{0};

// The compiler takes the address of each array in the stack frame with `add.u64 r, %SP, start`;
// arithmetic is add.s64.
bool TakesFrameAddress(const Instruction& instruction) {
  return instruction.opcode == "add" && instruction.Has("u64") &&
         instruction.operands.size() == 3 &&
         (instruction.operands[1].name == "%SP" || instruction.operands[1].name == "%SPL") &&
         instruction.operands[2].kind == Operand::Kind::kInteger;
}

bool HasScalarOperands(const Instruction& instruction, size_t count) {
  return instruction.operands.size() == count &&
         std::ranges::all_of(instruction.operands,
                             [](const Operand& o) { return o.parts.empty(); });
}

// Such a mask rounds an address down; any other extracts bits from it.
bool IsAlignmentMask(const Operand& operand, uint32_t width) {
  return operand.kind == Operand::Kind::kInteger &&
         (width == 8 ? operand.value : static_cast<int32_t>(operand.value)) < 0;
}

}  // namespace

Provenance::Provenance(const FlatFunction& function, FindVariable find)
    : function_(function), find_(std::move(find)) {
  Survey();
  for (const Instruction* instruction : instructions_) FindRoots(*instruction);
  AssignGrades();
  AssignRoots();
}

void Provenance::Survey() {
  for (const Statement& statement : function_.function.body) {
    if (const auto* variable = std::get_if<Variable>(&statement))
      locals_[variable->name] = variable;
    const auto* instruction = std::get_if<Instruction>(&statement);
    if (instruction == nullptr) continue;
    instructions_.push_back(instruction);
    ForEachDestination(*instruction, [&](const Operand& destination) {
      const auto [entry, first] = only_definition_.emplace(destination.name, instruction);
      if (!first) entry->second = nullptr;
    });
    if (IsOneOf(*instruction, {"mul", "mad", "shl"}) && instruction->operands.size() >= 3) {
      factors_.insert({instruction->operands[1].name, instruction->operands[2].name});
    }
    if (TakesFrameAddress(*instruction)) frame_starts_.push_back(instruction->operands[2].value);
  }
  std::ranges::sort(frame_starts_);
}

const Variable* Provenance::VariableNamed(const std::string& name) const {
  if (function_.registers.TypeOf(name)) return nullptr;
  const auto local = locals_.find(name);
  const Variable* variable = local != locals_.end() ? local->second : find_(name);
  const bool in_memory = variable != nullptr && variable->space >= StateSpace::kLocal &&
                         variable->space <= StateSpace::kGlobal;
  return in_memory ? variable : nullptr;
}

size_t Provenance::Intern(const Root& root) {
  const auto found = std::ranges::find(roots_, root);
  if (found != roots_.end()) return found - roots_.begin();
  roots_.push_back(root);
  return roots_.size() - 1;
}

void Provenance::FindRoots(const Instruction& instruction) {
  ForEachSource(instruction, [&](const Operand& source) {
    const Variable* variable = VariableNamed(source.name);
    if (variable == nullptr) return;
    grades_[source.name] = Grade::kPointer;
    root_of_[source.name] =
        Intern({.kind = Root::Kind::kVariable, .variable = variable, .size = variable->Size()});
  });
  if (instruction.opcode == "ld" && SpaceOf(instruction) == StateSpace::kParam) {
    FindParameterRoots(instruction);
  } else if (TakesFrameAddress(instruction)) {
    const Instruction* frame = only_definition_["%SPL"];
    if (frame == nullptr || !HasScalarOperands(*frame, 2)) return;
    const Variable* depot = VariableNamed(frame->operands[1].name);
    const uint64_t start = instruction.operands[2].value;
    if (depot == nullptr || start >= depot->Size()) return;
    const auto next = std::ranges::upper_bound(frame_starts_, start);
    const uint64_t end = next != frame_starts_.end() ? *next : depot->Size();
    born_[{&instruction, instruction.operands[0].name}] = Intern(
        {.kind = Root::Kind::kVariable, .variable = depot, .offset = start, .size = end - start});
  }
}

void Provenance::FindParameterRoots(const Instruction& load) {
  if (load.operands.size() != 2 || SizeOf(SourceType(load).value_or(Type::kB8)) != 8) return;
  std::string name = load.operands[1].name;
  uint64_t offset = load.operands[1].value;
  // A struct's fields are read through a register that holds the parameter's address.
  for (int moves = 0; moves < 4; ++moves) {
    const auto found = only_definition_.find(name);
    if (found == only_definition_.end() || found->second == nullptr) break;
    const Instruction& move = *found->second;
    if (move.opcode != "mov" || !HasScalarOperands(move, 2)) return;
    name = move.operands[1].name;
    offset += move.operands[1].value;
  }
  const std::vector<Variable>& parameters = function_.function.parameters;
  const auto parameter = std::ranges::find(parameters, name, &Variable::name);
  if (parameter == parameters.end()) return;
  ForEachDestination(load, [&](const Operand& destination) {
    if (offset < parameter->Size() && offset + 8 <= parameter->Size()) {
      born_[{&load, destination.name}] = Intern(
          {.parameter = static_cast<size_t>(parameter - parameters.begin()), .offset = offset});
    }
    offset += 8;
  });
}

Provenance::Grade Provenance::GradeOf(const std::string& name) const {
  const auto found = grades_.find(name);
  return found != grades_.end() ? found->second : Grade::kNumber;
}

Provenance::Grade Provenance::GradeFrom(const Instruction& instruction,
                                        const std::string& destination) const {
  const uint32_t width = function_.registers.WidthOf(destination);
  const std::optional<Type> type = SourceType(instruction);
  if (width < 4 || (type && !IsInteger(*type))) return Grade::kNumber;
  const auto grade = [&](size_t operand) { return GradeOf(instruction.operands[operand].name); };
  const auto is = [&](std::initializer_list<std::string_view> opcodes, size_t operands) {
    return IsOneOf(instruction, opcodes) && HasScalarOperands(instruction, operands) &&
           !instruction.Has("cc");
  };
  if (is({"mov"}, 2)) return grade(1);
  if (is({"cvta"}, 2)) return std::max(grade(1), Grade::kPointer);
  if (is({"cvt"}, 2)) {  // shared addresses come in both widths
    return grade(1) >= Grade::kPointer && SizeOf(type.value_or(Type::kB8)) >= 4 ? grade(1)
                                                                                : Grade::kNumber;
  }
  if (is({"add", "or"}, 3)) {
    return std::min(grade(1), grade(2)) >= Grade::kPointer ? Grade::kMixed
                                                           : std::max(grade(1), grade(2));
  }
  if (is({"sub"}, 3)) return grade(2) == Grade::kNumber ? grade(1) : Grade::kMixed;
  if (is({"mad"}, 4)) return grade(3);
  if (is({"selp"}, 4)) return std::max(grade(1), grade(2));
  if (is({"and"}, 3) && instruction.operands[2].kind == Operand::Kind::kInteger) {
    return IsAlignmentMask(instruction.operands[2], width) ? grade(1) : Grade::kNumber;
  }
  if (is({"neg", "not"}, 2)) return grade(1) == Grade::kNumber ? Grade::kNumber : Grade::kMixed;
  if (is({"and", "xor", "min", "max"}, 3)) {
    const Grade highest = std::max(grade(1), grade(2));
    return highest >= Grade::kPointer ? Grade::kMixed : highest;
  }
  // What is left is arithmetic, or brings in 64 bits whole.
  const bool whole = width == 8 && SizeOf(type.value_or(Type::kB64)) == 8 &&
                     (!IsPure(instruction) || instruction.opcode == "mov");
  return whole && !factors_.contains(destination) ? Grade::kMaybe : Grade::kNumber;
}

void Provenance::AssignGrades() {
  for (bool changed = true; changed;) {
    changed = false;
    for (const Instruction* instruction : instructions_) {
      ForEachDestination(*instruction, [&](const Operand& destination) {
        const Grade grade = GradeFrom(*instruction, destination.name);
        if (grade <= GradeOf(destination.name)) return;
        grades_[destination.name] = grade;
        changed = true;
      });
    }
  }
}

bool Provenance::IsTracked(const std::string& name) const {
  const Grade grade = GradeOf(name);
  return grade == Grade::kMaybe || grade == Grade::kPointer;
}

Flow Provenance::FlowInto(const Instruction& instruction, const std::string& destination) const {
  if (const auto born = born_.find({&instruction, destination}); born != born_.end()) {
    return {.kind = Flow::Kind::kRoot, .root = born->second};
  }
  if (!IsPure(instruction) || GradeFrom(instruction, destination) == Grade::kNumber ||
      !HasScalarOperands(instruction, instruction.operands.size())) {
    return {};
  }
  if (instruction.opcode == "selp") return {.kind = Flow::Kind::kSelect, .first = 1, .second = 2};
  size_t carrier = instruction.opcode == "mad" ? 3 : 1;
  if (carrier >= instruction.operands.size()) return {};
  if (IsOneOf(instruction, {"add", "or"}) && instruction.operands.size() == 3) {
    const Grade left = GradeOf(instruction.operands[1].name);
    const Grade right = GradeOf(instruction.operands[2].name);
    if (left == right) return {.kind = Flow::Kind::kSum, .first = 1, .second = 2};
    if (right > left) carrier = 2;
  } else if (IsOneOf(instruction, {"xor", "min", "max"}) ||
             (instruction.opcode == "and" &&
              instruction.operands.back().kind != Operand::Kind::kInteger)) {
    return {};
  }
  if (!IsTracked(instruction.operands[carrier].name)) return {};
  return {.kind = Flow::Kind::kCopy, .first = carrier};
}

void Provenance::AssignRoots() {
  for (bool changed = true; changed;) {
    changed = false;
    const auto merge = [&](const std::string& name, size_t root) {
      const auto [entry, first] = root_of_.emplace(name, root);
      changed |= first;
      if (entry->second == root || entry->second == kSeveral) return;
      entry->second = kSeveral;
      changed = true;
    };
    for (const Instruction* instruction : instructions_) {
      ForEachDestination(*instruction, [&](const Operand& destination) {
        if (!IsTracked(destination.name)) return;
        const Flow flow = FlowInto(*instruction, destination.name);
        if (flow.kind == Flow::Kind::kRoot) return merge(destination.name, flow.root);
        if (flow.kind == Flow::Kind::kOpaque) return merge(destination.name, kSeveral);
        for (const size_t operand : {flow.first, flow.second}) {
          if (operand == 0) continue;
          const std::string& source = instruction->operands[operand].name;
          if (!IsTracked(source)) {
            merge(destination.name, kSeveral);
          } else if (const auto found = root_of_.find(source); found != root_of_.end()) {
            merge(destination.name, found->second);
          }
        }
      });
    }
  }
}

std::optional<size_t> Provenance::RootOf(const std::string& name) const {
  const auto found = root_of_.find(name);
  if (found == root_of_.end() || found->second == kSeveral) return std::nullopt;
  return found->second;
}

}  // namespace cudacheck::ptx
